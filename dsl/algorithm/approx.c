/* The hash that chooses between a definition's bodies. approx.h defines it. */
#include "dsl/algorithm/algorithm.h"

/* The best of 1,500 random choices by the bias that one flipped bit leaves after five rounds. */
const int APPROX_ROTATIONS[5] = {4, 6, 2, 8, 3};

/* Iterations are hashed in batches of a fixed size, which the compiler vectorises. */
enum { BATCH = 32 };

struct states {
    uint16_t high[BATCH], low[BATCH];
};

uint32_t approx_salt(const struct approx *approx)
{
    return 0x9e3779b9U * (uint32_t)(approx->id + 1);
}

static uint16_t rotated(uint16_t half, int which)
{
    return (uint16_t)(half << APPROX_ROTATIONS[which] | half >> (16 - APPROX_ROTATIONS[which]));
}

static void mix(struct states *s, int rounds)
{
    for (int round = 0; round < rounds; round++)
        for (int i = 0; i < BATCH; i++) {
            uint16_t h = s->high[i];
            s->high[i] = s->low[i] ^ (rotated(h, 0) & rotated(h, 1)) ^ (rotated(h, 2) & rotated(h, 3)) ^ rotated(h, 4);
            s->low[i] = h;
        }
}

static void absorb(struct states *s, uint32_t first, uint32_t step, int shift)
{
    for (uint32_t i = 0; i < BATCH; i++) {
        uint32_t word = (uint32_t)((int32_t)(first + i * step) >> shift);
        s->high[i] ^= (uint16_t)word;
        s->low[i] ^= (uint16_t)(word >> 16);
    }
    mix(s, APPROX_ABSORB_ROUNDS);
}

void approx_draws(const struct approx *approx, uint32_t seed, uint32_t frame, int rank, const int32_t *coordinates,
                  int along, int count, uint8_t *draws)
{
    uint32_t key = seed ^ approx_salt(approx);
    for (int done = 0; done < count; done += BATCH) {
        struct states s;
        for (int i = 0; i < BATCH; i++) {
            s.high[i] = (uint16_t)(key >> 16);
            s.low[i] = (uint16_t)key;
        }
        absorb(&s, (uint16_t)frame, 0, 0);
        for (int d = rank - 1; d > 0; d--)
            absorb(&s, (uint32_t)coordinates[d] + (uint32_t)(d == along ? done : 0), d == along, 0);
        uint32_t step = along == 0;
        uint32_t first = (uint32_t)(rank ? coordinates[0] : 0) + step * (uint32_t)done;
        absorb(&s, first, step, APPROX_SHARED_BITS);
        mix(&s, APPROX_FINAL_ROUNDS);
        for (int i = 0; i < MIN(count - done, BATCH); i++) {
            uint32_t byte = (first + step * (uint32_t)i) % (1U << APPROX_SHARED_BITS);
            draws[done + i] = (((uint32_t)s.high[i] << 16 | s.low[i]) >> 8 * byte) % APPROX_LEVELS;
        }
    }
}

int approx_draw(const struct approx *approx, uint32_t seed, uint32_t frame, int rank, const int32_t *coordinates)
{
    uint8_t draw = 0;
    approx_draws(approx, seed, frame, rank, coordinates, 0, 1, &draw);
    return draw;
}
