/* Number formats: rewrites a finished algorithm so that its float functions are computed in other floats or in fixed
 * point, and so that its exact sums are sums of integers. What follows sees an algorithm like any other. */
#ifndef DSL_FORMATS_FORMATS_H
#define DSL_FORMATS_FORMATS_H

#include "dsl/algorithm/algorithm.h"

enum format_kind { FORMAT_OWN, FORMAT_FLOAT, FORMAT_FIXED };

enum { FORMATS_FILE_VERSION = 1, MOST_FIXED_BITS = 56, FURTHEST_POINT = 100 };

/* Stands for every function that is not named. */
#define EVERY_FUNCTION "*"

struct format {
    const char *name; /* of a function, an array, an input, a table or a parameter */
    enum format_kind kind;
    sl_type type;                    /* of FORMAT_FLOAT */
    int integer_bits, fraction_bits; /* of FORMAT_FIXED; the first include the sign */
    bool has_exact_sums;
    struct location where;
};

struct formats {
    VEC(struct format) list;
    bool has_exact_sums;
    bool is_reference; /* only for the interpreter: outputs take their formats too, and maths functions any float */
};

/* ---- text.c ---- */

/* Adds the formats in `text`, whose first line is at `where`. */
bool formats_parse(struct arena *arena, struct diag *diag, const char *text, struct location where,
                   struct formats *formats);
/* As formats_parse reads them, without those that change nothing. */
const char *formats_text(struct arena *arena, const struct formats *formats, const char *separator);
const char *format_text(struct arena *arena, struct format format);

/* ---- formats.c ---- */

/* A rewritten copy in `arena`, which reports to `diag`. NULL after an error. */
sl_pipeline *algorithm_reformatted(struct arena *arena, struct diag *diag, const sl_pipeline *given,
                                   const struct formats *formats);
/* Whether an exact_sum must be rewritten before anything can run the algorithm. */
bool algorithm_has_exact_sums(const sl_pipeline *p);

/* ---- survey.c ---- */

/* Something that a format can be given to. */
struct subject {
    const char *name;
    const sl_func *func; /* NULL for a parameter */
    const struct scalar *scalar;
    bool is_computed; /* else it is only read, and its format says how */
    bool has_maths;
    bool has_sums;          /* that could be exact */
    sl_type type;           /* covers every float in it */
    double size;            /* no value that a fixed format must hold is larger, by analysis; or infinite */
    struct expr_order held; /* those values */
    struct expr_order floats;
};

typedef VEC(struct subject) subject_list;

/* In the order of the functions, after the parameters. */
subject_list algorithm_subjects(struct arena *arena, const sl_pipeline *p);
/* Sets `is_as_given` and `is_harmless` of each watched site. */
void sites_find_harmless(const sl_pipeline *p);

#endif
