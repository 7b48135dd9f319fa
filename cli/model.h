/* What the files for ONNX models share. */
#ifndef CLI_MODEL_H
#define CLI_MODEL_H

#include "cli/cli.h"

/* model_engine.c: any command, on a model that runs layer by layer. */
bool engine_command(struct session *session, struct engine_program *program);

#endif
