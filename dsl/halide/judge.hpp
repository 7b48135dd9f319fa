/* Runs a program in Halide, on data that Sluice left in a folder. cli/generator_judge.c writes the request. */

#define FROM_HALIDE extern "C" __attribute__((visibility("default"))) float
#define JUDGE_UNARY(name)                                                                                              \
    FROM_HALIDE judge_##name(float x)                                                                                  \
    {                                                                                                                  \
        return sluice_##name(x);                                                                                       \
    }
JUDGE_UNARY(exp)
JUDGE_UNARY(log)
JUDGE_UNARY(sin)
JUDGE_UNARY(cos)
JUDGE_UNARY(tanh)
FROM_HALIDE judge_pow(float x, float y)
{
    return sluice_pow(x, y);
}

/* Gives Sluice's meaning to what Halide leaves open: the last bits of the maths functions, a float that does not fit
 * its integer, and a shift by the width or more. */
class Settle : public IRGraphMutator
{
    using IRGraphMutator::visit;

    Expr visit(const Cast *op) override
    {
        Expr value = mutate(op->value);
        if (!value.type().is_float() || op->type.is_float() || op->type.is_bool())
            return cast(op->type, value);
        return truncated(op->type, op->type.bits(), value);
    }

    Expr visit(const Call *op) override
    {
        if (Expr lowered = lower_inexact(op); lowered.defined())
            return mutate(lowered);
        Expr e = IRGraphMutator::visit(op);
        const vector<Expr> &args = e.as<Call>()->args;
        if (op->is_intrinsic(Call::shift_left) && !is_const(args[1]))
            return shifted_left(args[0], args[1]);
        if (op->is_intrinsic(Call::shift_right) && !is_const(args[1]))
            return shifted_right(args[0], args[1]);
        return is_maths(op) ? Call::make(op->type, "judge_" + library_name(op), args, Call::PureExtern) : e;
    }
};

/* The outputs are computed through copies, so their own mins and extents must be spelt out. */
class FixSides : public IRGraphMutator
{
    const Program &program;
    const vector<Buffer<>> &buffers;

    using IRGraphMutator::visit;

    Expr visit(const Variable *var) override
    {
        Side side = side_of(program, var);
        if (side.port < 0)
            return var;
        return side.is_extent ? buffers[side.port].dim(side.dim).extent() : buffers[side.port].dim(side.dim).min();
    }

  public:
    FixSides(const Program &program, const vector<Buffer<>> &buffers) : program(program), buffers(buffers)
    {
    }
};

static Buffer<> requested_buffer(std::istream &request, const Port &port)
{
    vector<halide_dimension_t> dims(port.parameter.dimensions());
    for (halide_dimension_t &dim : dims)
        request >> dim.min >> dim.extent >> dim.stride;
    Buffer<> buffer(port.parameter.type(), nullptr, dims.size(), dims.data());
    buffer.allocate();
    return buffer;
}

static void realize(const Program &program, vector<Buffer<>> outputs)
{
    vector<Func> copies;
    for (const Port &port : program.outputs) {
        vector<Var> vars(port.function.dimensions());
        Func copy;
        copy(vars) = Call::make(port.function, vector<Expr>(vars.begin(), vars.end()), port.element);
        if (!vars.empty())
            copy.output_buffer().dim(0).set_stride(Expr());
        copies.push_back(copy);
    }
    Pipeline(copies).realize(
        Realization(outputs),
        baseline_target().with_feature(Target::StrictFloat).with_feature(Target::DisableLLVMLoopOpt));
}

static string judge(Program &program, const string &folder, bool settles)
{
    std::ifstream request(folder + "/request");
    for (Parameter &scalar : program.scalars) {
        halide_scalar_value_t value;
        request >> value.u.u64;
        scalar.set_scalar(scalar.type(), value);
    }
    vector<Buffer<>> buffers;
    auto path = [&](size_t port) { return folder + "/" + std::to_string(port); };
    for (Port &input : program.inputs) {
        Buffer<> buffer = requested_buffer(request, input);
        std::ifstream(path(buffers.size())).read(static_cast<char *>(buffer.data()), buffer.size_in_bytes());
        input.parameter.set_buffer(buffer);
        buffers.push_back(buffer);
    }
    for (const Port &output : program.outputs)
        buffers.push_back(requested_buffer(request, output));

    FixSides fix_sides(program, buffers);
    Settle settle;
    for (Function &f : program.functions) {
        bool is_stored;
        request >> is_stored;
        f.mutate(&fix_sides);
        if (settles)
            f.mutate(&settle);
        if (is_stored)
            Func(f).compute_root();
    }
    realize(program, {buffers.begin() + program.inputs.size(), buffers.end()});
    for (size_t i = program.inputs.size(); i < buffers.size(); i++)
        std::ofstream(path(i)).write(static_cast<const char *>(buffers[i].data()), buffers[i].size_in_bytes());
    return "{}";
}
