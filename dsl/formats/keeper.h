/* Gives functions their formats: what each is stored as, and where its saturations are counted. */
#ifndef DSL_FORMATS_KEEPER_H
#define DSL_FORMATS_KEEPER_H

#include "dsl/formats/recast.h"

/* A function while its definitions are rewritten. */
struct keeper {
    struct reformatter *all;
    struct editor *ed;
    struct format format;
    const sl_func *old; /* as the old expressions read it */
    sl_func *func;      /* which has the definitions */
    const struct box *box;
    struct holding *holdings;
    bool is_port; /* it keeps its types */
};

/* ---- formats.c ---- */

/* With no function, that of every one that is not named. */
struct format format_of(const struct reformatter *all, const sl_func *func);

/* ---- definitions.c ---- */

/* Unless `is_settled`, this is the function's only body, and its values are kept in no more bits than that needs. */
void rewrite_definition(const struct keeper *k, struct definition *definition, bool is_settled);
bool is_plain_sum(struct editor *ed, const sl_func *func);
/* Such a sum gets the bits that its terms can reach, and so never saturates, and may go in any order. False if those
 * are too many. */
bool rewrite_wide_sum(const struct keeper *k);

/* ---- functions.c ---- */

void rewrite_functions(struct reformatter *all);
void rewrite_blocks(struct reformatter *all);

#endif
