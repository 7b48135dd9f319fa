/* The choice between a definition's bodies. Include algorithm.h, not this.
 *
 * An iteration's coordinates are its definition's reduction variables, innermost first, and then its pure variables in
 * the order of their dimensions. A 32-bit Feistel network mixes them into a key. One result serves the four iterations
 * whose first coordinates differ only in their two low bits. */
#ifndef DSL_ALGORITHM_APPROX_H
#define DSL_ALGORITHM_APPROX_H

enum { APPROX_LEVELS = 32, APPROX_DRAW_BITS = 5, APPROX_SHARED_BITS = 2, MAX_ITERATION_RANK = 2 * MAX_RANK };

/* The state's high half h and low half l become l ^ f(h) and h, where f(h) = h0 & h1 ^ h2 & h3 ^ h4, and hi is h
 * rotated left by APPROX_ROTATIONS[i]. */
enum { APPROX_ABSORB_ROUNDS = 2, APPROX_FINAL_ROUNDS = 4 };
extern const int APPROX_ROTATIONS[5];

/* A constant that differs for each approximation. */
uint32_t approx_salt(const struct approx *approx);
/* The state starts as seed ^ salt. Each of these in turn is XORed into it, rotated left by 16, and followed by
 * APPROX_ABSORB_ROUNDS rounds: the frame's number modulo 2^16; the coordinates from the last to the second; the first,
 * shifted right by APPROX_SHARED_BITS with its sign kept. After APPROX_FINAL_ROUNDS more, the draw is the
 * APPROX_DRAW_BITS bits from bit 8 * (the first coordinate's low bits). A rank of 0 counts as one coordinate that is 0.
 * The approximate body is taken where the draw is below the level. */
int approx_draw(const struct approx *approx, uint32_t seed, uint32_t frame, int rank, const int32_t *coordinates);
/* The draws of `count` iterations. Each has the coordinates of the one before, but for 1 more in number `along`. */
void approx_draws(const struct approx *approx, uint32_t seed, uint32_t frame, int rank, const int32_t *coordinates,
                  int along, int count, uint8_t *draws);

#endif
