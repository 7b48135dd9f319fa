/* What jpeg.c and its host program agree on: the quantiser's step for each frequency. */
#define JPEG_STEP(u, v) (10 + 5 * ((u) + (v)))
