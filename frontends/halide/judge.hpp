/* Runs a program in Halide, on data that Sluice left in a folder. judge.c writes the request.
 *
 * No definition is changed here. A rewrite that the importer shared would make the judge agree with its faults. */

static Buffer<> requested_buffer(std::istream &request, const Port &port)
{
    vector<halide_dimension_t> dims(port.parameter.dimensions());
    for (halide_dimension_t &dim : dims)
        request >> dim.min >> dim.extent >> dim.stride;
    Buffer<> buffer(port.parameter.type(), nullptr, dims.size(), dims.data());
    buffer.allocate();
    return buffer;
}

static bool uses_output_sides(const Program &program)
{
    struct Finder : IRGraphVisitor {
        const Program *program;
        bool has_found = false;

        using IRGraphVisitor::visit;

        void visit(const Variable *var) override
        {
            has_found |= side_of(*program, var).port >= int(program->inputs.size());
        }
    } finder;
    finder.program = &program;
    for (const Function &f : program.functions)
        f.accept(&finder);
    return finder.has_found;
}

/* Each output is read through a further Func, so that Halide may compute more of it than its buffer holds, as the
 * updates of a histogram can need. But the generator can ask for an output's min and extent only if it is an output of
 * the Halide pipeline itself, and only then does undef keep what a buffer held. */
static vector<Func> pipeline_outputs(const Program &program, bool is_in_place)
{
    vector<Func> funcs;
    bool is_direct = is_in_place || uses_output_sides(program);
    for (const Port &port : program.outputs) {
        vector<Var> vars(port.function.dimensions());
        Func reader;
        reader(vars) = Call::make(port.function, vector<Expr>(vars.begin(), vars.end()), port.element);
        if (!vars.empty())
            reader.output_buffer().dim(0).set_stride(Expr());
        if (!is_direct || port.element == 0)
            funcs.push_back(is_direct ? Func(port.function) : reader);
    }
    return funcs;
}

static Target judging_target()
{
#ifdef SLUICE_HALIDE_14 /* later ones leave loops alone by default */
    return baseline_target().with_feature(Target::StrictFloat).with_feature(Target::DisableLLVMLoopOpt);
#else /* without SSE4.1, their round() loses the sign of a zero */
    Target target = baseline_target().with_feature(Target::StrictFloat);
    return get_host_target().has_feature(Target::SSE41) ? target.with_feature(Target::SSE41) : target;
#endif
}

static string judge(Program &program, const string &folder)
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
    bool is_in_place = false;
    for (const Port &output : program.outputs) {
        Buffer<> buffer = requested_buffer(request, output);
        std::ifstream old_contents(path(buffers.size()));
        is_in_place |= bool(old_contents.read(static_cast<char *>(buffer.data()), buffer.size_in_bytes()));
        buffers.push_back(buffer);
    }

    for (Function &f : program.functions) {
        bool is_stored;
        request >> is_stored;
        if (is_stored)
            Func(f).compute_root();
    }
    vector<Buffer<>> outputs(buffers.begin() + program.inputs.size(), buffers.end());
    Pipeline(pipeline_outputs(program, is_in_place)).realize(Realization(outputs), judging_target());
    for (size_t i = program.inputs.size(); i < buffers.size(); i++)
        std::ofstream(path(i)).write(static_cast<const char *>(buffers[i].data()), buffers[i].size_in_bytes());
    return "{}";
}
