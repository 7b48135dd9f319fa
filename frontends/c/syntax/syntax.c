/* Parses a file, and chooses the function that is to become hardware. */
#include "frontends/c/syntax/reader.h"

#include <string.h>

static bool check_diagnostics(struct reader *reader, void *unit)
{
    const struct libclang *clang = &reader->clang;
    for (unsigned i = 0; i < clang->getNumDiagnostics(unit) && diag_ok(reader->diag); i++) {
        void *diagnostic = clang->getDiagnostic(unit, i);
        if (clang->getDiagnosticSeverity(diagnostic) >= CX_SEVERITY_ERROR) {
            diag_error(reader->diag, location_line(reader, clang->getDiagnosticLocation(diagnostic)), "%s",
                       libclang_string(clang, reader->arena, clang->getDiagnosticSpelling(diagnostic)));
            diag_hint(reader->diag, "a file with no SL_KERNEL is plain C, and must compile as clang %s compiles it",
                      C_DIALECT);
        }
        clang->disposeDiagnostic(diagnostic);
    }
    return diag_ok(reader->diag);
}

/* Every function of the user's is read, since any may write a global that would otherwise be a constant table. */
static void read_definitions(struct reader *reader, void *unit)
{
    const struct libclang *clang = &reader->clang;
    cursor_list declarations = cursor_children(reader, clang->getTranslationUnitCursor(unit));
    VEC_EACH(declaration, declarations) {
        if (clang->Location_isInSystemHeader(clang->getCursorLocation(declaration)))
            continue;
        if (declaration.kind == CX_FUNCTION_DECL && clang->isCursorDefinition(declaration))
            VEC_PUSH(reader->arena, reader->file->functions, read_function(reader, declaration));
        else if (declaration.kind == CX_VAR_DECL && clang->Cursor_getStorageClass(declaration) != CX_STORAGE_EXTERN)
            read_variable(reader, declaration)->is_defined = true;
    }
}

static bool parse(struct reader *reader)
{
    const struct libclang *clang = &reader->clang;
    const char *words[] = {
        "-xc",         C_DIALECT, "-undef", "-w", "-fwrapv",
#ifdef __x86_64__
        "-mavx512fp16" /* without which clang 14 knows no _Float16 */
#endif
    };
    struct cx_unsaved_file source = {"preprocessed.c", reader->file->text, strlen(reader->file->text)};
    void *index = clang->createIndex(0, 0);
    clang->toggleCrashRecovery(false); /* which would take over this process's signals */
    void *unit = clang->parseTranslationUnit(index, source.name, words, COUNT_OF(words), &source, 1, 0);
    if (!unit)
        diag_report(reader->diag, STATUS_FAILURE, (struct location){reader->path, 0}, "libclang cannot parse the file");
    else if (check_diagnostics(reader, unit))
        read_definitions(reader, unit);
    clang->disposeTranslationUnit(unit);
    clang->disposeIndex(index);
    return diag_ok(reader->diag);
}

/* ---- The function ---- */

static bool holds(const struct function *function, size_t offset)
{
    return offset >= function->start && offset < function->body->end;
}

static bool has_scop(const struct c_file *file, const struct function *function)
{
    VEC_EACH(pragma, file->pragmas)
        if (pragma.kind == PRAGMA_SCOP && holds(function, pragma.offset))
            return true;
    return false;
}

static bool is_main(const struct function *function)
{
    return strcmp(function->name, "main") == 0;
}

/* The function with the highest claim is chosen. */
static int claim_of(const struct c_file *file, const struct function *function, const char *top)
{
    if (top)
        return strcmp(function->name, top) == 0;
    return has_scop(file, function) ? 3 : is_main(function) ? 0 : function->is_external ? 2 : 1;
}

static bool choose_function(struct reader *reader, const char *top)
{
    struct c_file *file = reader->file;
    struct text names = {.arena = reader->arena};
    int best = 1, rivals = 0;
    VEC_EACH(function, file->functions)
        best = MAX(best, claim_of(file, function, top));
    VEC_EACH(function, file->functions) {
        bool is_rival = claim_of(file, function, top) == best;
        if (top || is_rival)
            text_format(&names, "%s%s", names.length ? ", " : "", function->name);
        file->top = is_rival ? function : file->top;
        rivals += is_rival;
    }
    struct location where = {reader->path, 0};
    if (rivals == 1)
        return true;
    if (top)
        diag_error(reader->diag, where, "--top names '%s', which the file does not define", top);
    else if (rivals)
        diag_error(reader->diag, where, "%d functions could become the design", rivals);
    else
        diag_error(reader->diag, where, "the file has no SL_KERNEL, and no function%s to make a design of",
                   file->functions.count ? " besides main" : "");
    if (names.length)
        return diag_hint(reader->diag, "choose one with --top NAME: %s", names.data);
    return diag_hint(reader->diag,
                     "put the loops in a function of their own, whose parameters are the arrays; or start "
                     "a kernel with #include <sluice.h> and SL_KERNEL(name, p) { ... }");
}

static void reach(const struct node *node)
{
    if (!node)
        return;
    if (node->kind == NODE_FUNCTION && !node->function->is_reached) {
        node->function->is_reached = true;
        reach(node->function->body);
    }
    if (node->kind == NODE_DECLARATION)
        reach(node->variable->initialiser);
    VEC_EACH(operand, node->operands)
        reach(operand);
}

/* A pragma between functions holds for the design, unless it heads another function that could be one. */
static bool bears_on_top(const struct c_file *file, size_t offset)
{
    VEC_EACH(function, file->functions)
        if (offset < function->body->end)
            return function->is_reached || (!holds(function, offset) && (!function->is_external || is_main(function)));
    return true;
}

struct c_file *c_file_read(struct arena *arena, struct diag *diag, const char *path, const char *top,
                           word_list compiler_words)
{
    struct c_file *file = NEW(arena, struct c_file);
    struct reader reader = {
        .arena = arena, .diag = diag, .path = path, .compiler_words = compiler_words, .file = file, .last_file = path};
    if (!file_read(arena, diag, path, NULL) || !preprocess_file(&reader) ||
        !libclang_load(arena, diag, &reader.clang) || !parse(&reader) || !choose_function(&reader, top))
        return NULL;
    file->top->is_reached = true;
    reach(file->top->body);
    int kept = 0;
    VEC_EACH(pragma, file->pragmas)
        if (bears_on_top(file, pragma.offset))
            file->pragmas.at[kept++] = pragma;
    file->pragmas.count = kept;
    return file;
}
