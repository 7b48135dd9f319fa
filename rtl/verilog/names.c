/* Users' text as Verilog names and comments. */
#include "rtl/verilog/printer.h"

#include <string.h>

enum { MAX_NAME_LENGTH = 64 };

/* Each word has a space on both sides. */
static const char verilog_words[] =
    " accept_on alias always always_comb always_ff always_latch and assert assign assume automatic before begin bind"
    " bins binsof bit bool break buf bufif0 bufif1 byte case casex casez cell chandle checker class clocking cmos"
    " config const constraint context continue cover covergroup coverpoint cross deassign default defparam design"
    " disable dist do edge else end endcase endchecker endclass endclocking endconfig endfunction endgenerate endgroup"
    " endinterface endmodule endpackage endprimitive endprogram endproperty endsequence endspecify endtable endtask"
    " enum event eventually expect export extends extern final first_match for force foreach forever fork forkjoin"
    " function generate genvar global highz0 highz1 if iff ifnone ignore_bins illegal_bins implements implies import"
    " incdir include initial inout input inside instance int integer interconnect interface intersect join join_any"
    " join_none large let liblist library local localparam logic longint macromodule mailbox matches medium modport"
    " module nand negedge nettype new nexttime nmos nor noshowcancelled not notif0 notif1 null or output package"
    " packed parameter pmos posedge primitive priority process program property protected pull0 pull1 pulldown pullup"
    " pulsestyle_ondetect pulsestyle_onevent pure rand randc randcase randomize randsequence rcmos real realtime ref"
    " reg reject_on release repeat restrict return rnmos rpmos rtran rtranif0 rtranif1 s_always s_eventually"
    " s_nexttime s_until s_until_with scalared semaphore sequence shortint shortreal showcancelled signed small soft"
    " solve specify specparam static std string strong strong0 strong1 struct super supply0 supply1 sync_accept_on"
    " sync_reject_on table tagged task this throughout time timeprecision timeunit tran tranif0 tranif1 tri tri0 tri1"
    " triand trior trireg type typedef union unique unique0 unsigned until until_with untyped use uwire var vectored"
    " virtual void wait wait_order wand weak weak0 weak1 while wildcard wire with within wone wor wreal xnor xor ";

/* Simulators turn Verilog into C++. */
static const char cpp_words[] =
    " alignas alignof and_eq asm auto bitand bitor catch char char16_t char32_t char8_t co_await co_return co_yield"
    " compl concept const_cast consteval constexpr constinit decltype delete double dynamic_cast explicit false float"
    " friend goto inline long mutable namespace noexcept not_eq nullptr operator or_eq private public register"
    " reinterpret_cast requires short sizeof static_assert static_cast switch template thread_local throw true try"
    " typeid typename using volatile wchar_t xor_eq ";

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

bool is_name_char(char c)
{
    return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

/* The place of `name` holds the next number to try after it. */
static int **place_of(struct name_space *names, const char *name, size_t length)
{
    return (int **)map_slot(names->arena, &names->taken, name, length);
}

static bool take(struct name_space *names, const char *name, size_t length)
{
    int **place = place_of(names, name, length);
    if (*place)
        return false;
    *place = NEW(names->arena, int);
    **place = 2;
    return true;
}

static void take_words(struct name_space *names, const char *words)
{
    for (const char *word = words + 1; *word; word += strcspn(word, " ") + 1)
        take(names, word, strcspn(word, " "));
}

struct name_space name_space_new(struct arena *arena)
{
    struct name_space names = {.arena = arena};
    take_words(&names, verilog_words);
    take_words(&names, cpp_words);
    return names;
}

void name_space_reserve(struct name_space *names, const char *name)
{
    take(names, name, strlen(name));
}

char *legal_name(struct arena *arena, const char *text)
{
    char *name = arena_alloc(arena, MAX_NAME_LENGTH + 2);
    int length = 0;
    for (; *text && length < MAX_NAME_LENGTH; text++) {
        if (length == 0 && is_digit(*text))
            name[length++] = 'n';
        if (is_name_char(*text) && *text != '_')
            name[length++] = *text;
        else if (length > 0 && name[length - 1] != '_')
            name[length++] = '_';
    }
    if (length > 0 && name[length - 1] == '_')
        name[--length] = '\0';
    if (length == 0)
        name[0] = 'n';
    return name;
}

const char *name_space_add(struct name_space *names, const char *wanted)
{
    const char *stem = legal_name(names->arena, wanted);
    const char *name = stem;
    while (!take(names, name, strlen(name)))
        name = arena_format(names->arena, "%s_%d", stem, (**place_of(names, stem, strlen(stem)))++);
    return name;
}

bool name_space_add_levels(struct name_space *names, const char *stem, int first, int last)
{
    VEC(const char *) wanted = {0};
    VEC_PUSH(names->arena, wanted, arena_format(names->arena, "%s_s", stem));
    for (int level = first; level <= last; level++)
        VEC_PUSH(names->arena, wanted, arena_format(names->arena, "%s_s%d", stem, level));
    VEC_EACH(name, wanted)
        if (*place_of(names, name, strlen(name)))
            return false;
    VEC_EACH(name, wanted)
        name_space_reserve(names, name);
    return true;
}

const char *exact_name(struct arena *arena, const char *name)
{
    bool is_plain = *name && !is_digit(*name) && !strstr(verilog_words, arena_format(arena, " %s ", name));
    char *escaped = arena_format(arena, "\\%s ", name);
    for (char *c = escaped + 1; c[1]; c++) {
        is_plain &= is_name_char(*c);
        if (*c <= ' ' || *c > '~' || *c == '`')
            *c = '_';
    }
    return is_plain ? name : escaped;
}

/* Tools look for their pragmas at the start of a comment, which the dashes take; some look anywhere for
 * translate_off. A backslash would join lines, and some tools turn line comments into block comments. */
void print_comment(struct text *text, const char *indent, const char *comment)
{
    while (*comment) {
        text_format(text, "%s//-- ", indent);
        for (char previous = ' '; *comment && *comment != '\n'; previous = *comment++) {
            char c = *comment;
            if ((c == '/' && previous == '*') || (c == '*' && previous == '/'))
                text_append(text, " ", 1);
            if (c < ' ' || c > '~' || c == '\\' || c == '`')
                c = c == '\t' ? ' ' : '?';
            text_append(text, strncmp(comment, "_off", 4) == 0 && !is_name_char(comment[4]) ? "-" : &c, 1);
        }
        text_append(text, "\n", 1);
        comment += *comment == '\n';
    }
}
