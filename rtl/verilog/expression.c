/* Nets as Verilog expressions. Every expression is unsigned and exactly as wide as the bits asked for, and so are its
 * operands: Verilog's own rules of extension never apply. */
#include "rtl/verilog/printer.h"

enum {
    INLINE_DEPTH = 3,   /* operators nest this deep in one expression */
    MIN_CHAIN_BITS = 4, /* of an adder that is best left a carry chain */
    RUN_LENGTH = 8,     /* operands of one bitwise operator in a row */
    PARTS_PER_LINE = 6  /* of a concatenation */
};

/* Where an expression stands, which decides its brackets. */
enum operand_place { ALONE, OPERAND, PART };

struct bits_request {
    struct span span;
    int depth; /* how many more operators may be written out in place */
    enum operand_place place;
};

static void print_bits(struct verilog_printer *p, const struct net *net, struct bits_request request);

static int length_of(struct span span)
{
    return span.high - span.low;
}

void print_number(struct text *text, wide value, int width)
{
    enum { DECIMAL_BITS = 20, HALF = 64 };
    if (value < 0 && width > MAX_NUMBER_BITS) {
        text_format(text, "~");
        value = ~value;
    }
    value = wide_wrap(value, width, false);
    if (value >> DECIMAL_BITS == 0)
        text_format(text, "%d'%c%d", width, width == 1 ? 'b' : 'd', (int)value);
    else if (value >> HALF == 0)
        text_format(text, "%d'h%llx", width, (unsigned long long)value);
    else
        text_format(text, "%d'h%llx%016llx", width, (unsigned long long)(value >> HALF), (unsigned long long)value);
}

void print_range(struct text *text, struct span span)
{
    if (span.high > 1)
        text_format(text, "[%d:%d] ", span.high - 1, span.low);
}

void note_reference(struct verilog_printer *p, const struct net *net, struct span span)
{
    struct signal *signal = &p->signals[net->id];
    struct signal *declaration = signal->declared_with ? &p->signals[signal->declared_with->id] : signal;
    declaration->is_early |= !declaration->is_visible;
    for (int bit = span.low; bit < span.high; bit++)
        signal->is_read[bit] = true;
}

void print_reference(struct verilog_printer *p, const struct net *net, struct span span)
{
    struct signal *signal = &p->signals[net->id];
    signal->is_declared = true;
    if (!p->is_named)
        return;
    note_reference(p, net, span);
    text_format(p->text, "%s", signal->name);
    if (length_of(span) == length_of(net->kept))
        return;
    if (length_of(span) == 1)
        text_format(p->text, "[%d]", span.low);
    else
        text_format(p->text, "[%d:%d]", span.high - 1, span.low);
}

static void bracket(struct verilog_printer *p, bool is_needed, const char *mark)
{
    if (is_needed)
        text_format(p->text, "%s", mark);
}

static void print_operand(struct verilog_printer *p, const struct net *net, struct span span, int depth)
{
    print_bits(p, net, (struct bits_request){span, depth, OPERAND});
}

static void print_signed(struct verilog_printer *p, const struct net *net, struct span span, int depth)
{
    text_format(p->text, "$signed(");
    print_bits(p, net, (struct bits_request){span, depth, ALONE});
    text_format(p->text, ")");
}

/* Yosys turns a sum of sums into full adders, which take half as many LUTs again as two carry chains do, unless
 * something stands between them. */
static void print_addend(struct verilog_printer *p, const struct net *net, struct span span, int depth)
{
    const struct net *base = net;
    while (base->op == NET_SLICE && base->shift == 0)
        base = base->args[0];
    bool repeats_sign = net_is_signed(net) && span.high > net->width;
    bool would_merge = (base->op == NET_ADD || base->op == NET_SUB) && p->signals[base->id].uses == 1 &&
                       !repeats_sign && MIN(length_of(span), base->width) >= MIN_CHAIN_BITS;
    p->has_fence |= would_merge;
    bracket(p, would_merge, "~(~");
    print_operand(p, net, span, would_merge ? 0 : depth);
    bracket(p, would_merge, ")");
}

static void print_infix(struct verilog_printer *p, const struct net *net, const char *symbol, struct span span,
                        int depth)
{
    bool is_signed =
        (net->op == NET_LT || net->op == NET_MUL) && (net_is_signed(net->args[0]) || net_is_signed(net->args[1]));
    bool is_sum = net->op == NET_ADD || net->op == NET_SUB;
    for (int i = 0; i < 2; i++) {
        (is_signed ? print_signed : is_sum ? print_addend : print_operand)(p, net->args[i], span, depth);
        if (i == 0)
            text_format(p->text, " %s ", symbol);
    }
}

static void print_comparison(struct verilog_printer *p, const struct net *net, bool is_inverted, int depth)
{
    const struct net *a = net->args[0];
    const struct net *b = net->args[1];
    bool is_mixed = net_is_signed(a) != net_is_signed(b);
    int width = MAX(a->width + (is_mixed && !net_is_signed(a)), b->width + (is_mixed && !net_is_signed(b)));
    const char *symbol = net->op == NET_EQ ? (is_inverted ? "!=" : "==") : (is_inverted ? ">=" : "<");
    print_infix(p, net, symbol, (struct span){0, width}, depth);
}

static bool stays_in_place(const struct verilog_printer *p, const struct net *net, struct bits_request request)
{
    const struct signal *signal = &p->signals[net->id];
    bool carries = net->op == NET_ADD || net->op == NET_SUB;
    if (signal->is_declared || (carries && request.span.low > 0))
        return false;
    return p->is_named || request.depth > 0 || net_inverse_of(net);
}

static void print_inverse(struct verilog_printer *p, const struct net *flag, struct bits_request request)
{
    bool is_comparison = (flag->op == NET_EQ || flag->op == NET_LT) && !net_inverse_of(flag);
    if (is_comparison && stays_in_place(p, flag, request)) {
        bracket(p, request.place != ALONE, "(");
        print_comparison(p, flag, true, request.depth - 1);
        bracket(p, request.place != ALONE, ")");
        return;
    }
    text_format(p->text, "!");
    print_operand(p, flag, (struct span){0, 1}, request.depth);
}

static void print_concat(struct verilog_printer *p, const struct net *net, struct bits_request request)
{
    bracket(p, request.place != PART, "{");
    for (int i = net->arg_count - 1, high = net->width, printed = 0; i >= 0; high -= net->widths[i--]) {
        int low = high - net->widths[i];
        struct span part = {MAX(request.span.low, low) - low, MIN(request.span.high, high) - low};
        if (length_of(part) <= 0)
            continue;
        if (printed++)
            text_format(p->text, printed % PARTS_PER_LINE == 1 ? ",\n        " : ", ");
        print_bits(p, net->args[i], (struct bits_request){part, request.depth, PART});
    }
    bracket(p, request.place != PART, "}");
}

static void print_add(struct verilog_printer *p, const struct net *net, struct span span, int depth)
{
    const struct net *b = net->args[1];
    if (b->op != NET_CONST || b->range.lo >= 0 || b->width > MAX_NUMBER_BITS) {
        print_infix(p, net, "+", span, depth);
        return;
    }
    print_addend(p, net->args[0], span, depth);
    text_format(p->text, " - ");
    print_number(p->text, -b->range.lo, length_of(span));
}

/* A run of one bitwise operator reads as a list, with no brackets. */
static void print_bitwise(struct verilog_printer *p, const struct net *net, struct span span, int depth, int *room)
{
    for (int i = 0; i < 2; i++) {
        const struct net *arg = net->args[i];
        bool continues = arg->op == net->op && arg->width >= span.high && !p->signals[arg->id].is_declared;
        if (continues && (p->is_named || --*room > 0))
            print_bitwise(p, arg, span, depth, room);
        else
            print_operand(p, arg, span, continues ? 0 : depth);
        if (i == 0)
            text_format(p->text, net->op == NET_AND ? " & " : net->op == NET_OR ? " | " : " ^ ");
    }
}

static void print_operator(struct verilog_printer *p, const struct net *net, struct bits_request request)
{
    struct span span = request.span;
    int depth = --request.depth;
    if (net_inverse_of(net)) {
        request.depth++;
        print_inverse(p, net->args[0], request);
        return;
    }
    if (net->op == NET_CONCAT) {
        request.depth += request.place == PART;
        print_concat(p, net, request);
        return;
    }
    bracket(p, request.place != ALONE, "(");
    if (net->op == NET_EQ || net->op == NET_LT) {
        print_comparison(p, net, false, depth);
    } else if (net->op == NET_MUX) {
        print_operand(p, net->args[0], (struct span){0, 1}, depth);
        text_format(p->text, " ? ");
        print_operand(p, net->args[1], span, depth);
        text_format(p->text, " : ");
        print_operand(p, net->args[2], span, depth);
    } else if (net->op == NET_ADD) {
        print_add(p, net, span, depth);
    } else if (net->op == NET_SUB || net->op == NET_MUL) {
        print_infix(p, net, net->op == NET_SUB ? "-" : "*", span, depth);
    } else {
        print_bitwise(p, net, span, depth, &(int){RUN_LENGTH});
    }
    bracket(p, request.place != ALONE, ")");
}

/* Bits that reach above the net. A sign is used twice, so it needs a name. */
static void print_extended(struct verilog_printer *p, const struct net *net, struct bits_request request)
{
    struct span inside = {request.span.low, net->width};
    int extra = request.span.high - MAX(net->width, request.span.low);
    bool is_joined = length_of(inside) > 0;
    bracket(p, is_joined && request.place != PART, "{");
    if (net_is_signed(net)) {
        request.depth = 0;
        if (extra > 1)
            text_format(p->text, "{%d{", extra);
        print_operand(p, net, (struct span){net->width - 1, net->width}, 0);
        bracket(p, extra > 1, "}}");
    } else {
        print_number(p->text, 0, extra);
    }
    if (is_joined) {
        text_format(p->text, ", ");
        print_bits(p, net, (struct bits_request){inside, request.depth, PART});
    }
    bracket(p, is_joined && request.place != PART, "}");
}

static void print_shifted(struct verilog_printer *p, const struct net *net, struct bits_request request)
{
    int by = net->op == NET_SHL ? -net->shift : net->shift;
    struct span span = {request.span.low + by, request.span.high + by};
    if (span.low >= 0) {
        print_bits(p, net->args[0], (struct bits_request){span, request.depth, request.place});
    } else if (span.high <= 0) {
        print_number(p->text, 0, length_of(span));
    } else {
        bracket(p, request.place != PART, "{");
        print_bits(p, net->args[0], (struct bits_request){{0, span.high}, request.depth, PART});
        text_format(p->text, ", ");
        print_number(p->text, 0, -span.low);
        bracket(p, request.place != PART, "}");
    }
}

static void print_bits(struct verilog_printer *p, const struct net *net, struct bits_request request)
{
    if (net->op == NET_CONST)
        print_number(p->text, wide_shr(net->range.lo, request.span.low), length_of(request.span));
    else if (request.span.high > net->width)
        print_extended(p, net, request);
    else if (net_is_wiring(net))
        print_shifted(p, net, request);
    else if (net_is_operator(net) && stays_in_place(p, net, request))
        print_operator(p, net, request);
    else
        print_reference(p, net, request.span);
}

void print_use(struct verilog_printer *p, const struct net *net, struct span span)
{
    print_bits(p, net, (struct bits_request){span, INLINE_DEPTH, ALONE});
}

void print_definition(struct verilog_printer *p, const struct net *net)
{
    print_operator(p, net, (struct bits_request){net->kept, INLINE_DEPTH, ALONE});
}
