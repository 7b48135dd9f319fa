/* Runs a generator, and keeps its algorithm without its schedule and its constraints. */
#include "Halide.h" /* versions.hpp */

#include <fstream>
#include <iostream>

using namespace Halide;
using namespace Halide::Internal;
using std::string;
using std::vector;

/* Something that the user must change. */
struct Refusal {
    string cause, hint;
    string subject; /* the function or the input at fault */
    bool lacks_type = false;
};

/* What the generator says of a buffer's dimension. */
struct Hint {
    Expr estimated_min, estimated_extent, required_min, required_extent;
};

struct Port {
    string name, group; /* the elements of a Tuple are ports of one group */
    Parameter parameter;
    vector<Hint> hints;
    Function function; /* of an output */
    int element;
};

struct Program {
    string name;
    std::unique_ptr<GeneratorBase> generator;
    vector<string> generator_params;
    vector<Parameter> scalars;
    vector<Port> inputs, outputs;
    vector<Function> functions; /* producers first */
};

/* With no features: Halide 14 credits some processors with ones that they lack. */
static Target baseline_target()
{
    Target host = get_host_target();
    return Target(host.os, host.arch, host.bits);
}

/* The read of a buffer, if the function is only one of the nameless wrappers that Halide puts around those. */
static const Call *wrapped_image(const Function &f)
{
    const Call *call = f.has_extern_definition() ? nullptr : f.is_wrapper();
    if (!call || (f.dimensions() > 0 && !Var::is_implicit(f.args()[0])))
        return nullptr;
    return call->call_type == Call::Image ? call : call->func.defined() ? wrapped_image(Function(call->func)) : nullptr;
}

static void drop_schedule(const Function &f, Definition &definition)
{
    StageSchedule plain;
    plain.rvars() = definition.schedule().rvars();
    for (const ReductionVariable &rvar : plain.rvars())
        plain.dims().push_back({rvar.var, ForType::Serial, DeviceAPI::None, DimType::ImpureRVar});
    for (int d = 0; d < f.dimensions(); d++)
        if (const Variable *var = definition.args()[d].as<Variable>(); var && var->name == f.args()[d])
            plain.dims().push_back({var->name, ForType::Serial, DeviceAPI::None, DimType::PureVar});
    plain.dims().push_back({Var::outermost().name(), ForType::Serial, DeviceAPI::None, DimType::PureVar});
    definition.schedule() = plain;
    definition.specializations().clear();
}

static void add_function(Program &program, std::set<string> &seen, Function f, bool is_output)
{
    if (!seen.insert(f.name()).second)
        return;
    if (f.has_extern_definition())
        throw Refusal{"'" + f.origin_name() + "' is an extern stage, which calls " + f.extern_function_name() +
                          " and cannot be hardware",
                      "define it in Halide, or make its result an Input", f.name()};
    f.schedule() = FuncSchedule();
    for (const string &var : f.args())
        f.schedule().storage_dims().push_back({var});
    f.debug_file().clear();
    drop_schedule(f, f.definition());
    for (size_t i = 0; i < f.updates().size(); i++)
        drop_schedule(f, f.update(i));
    for (const auto &[name, producer] : find_direct_calls(f)) {
        auto is_it = [&, &name = name](const Port &port) { return port.function.name() == name; };
        add_function(program, seen, producer, std::any_of(program.outputs.begin(), program.outputs.end(), is_it));
    }
    if (is_output || !wrapped_image(f))
        program.functions.push_back(f);
}

static Port make_port(const string &name, Parameter buffer)
{
    Port port = {name, name, buffer};
    for (int d = 0; d < buffer.dimensions(); d++) {
        port.hints.push_back({buffer.min_constraint_estimate(d), buffer.extent_constraint_estimate(d),
                              buffer.min_constraint(d), buffer.extent_constraint(d)});
        buffer.set_min_constraint(d, Expr());
        buffer.set_extent_constraint(d, Expr());
        buffer.set_stride_constraint(d, Expr());
    }
    buffer.set_host_alignment(buffer.type().bytes());
    return port;
}

static void add_output(Program &program, const string &name, const Function &f)
{
    for (int i = 0; i < f.outputs(); i++) {
        Port port = make_port(name, f.output_buffers()[i]);
        if (f.outputs() > 1)
            port.name += "_" + std::to_string(i);
        if (i > 0)
            port.hints = program.outputs.back().hints;
        for (const Bound &bound : f.schedule().bounds())
            for (int d = 0; d < f.dimensions(); d++)
                if (bound.var == f.args()[d] && bound.extent.defined())
                    port.hints[d].required_extent = bound.extent;
        port.function = f;
        port.element = i;
        program.outputs.push_back(port);
    }
}

static string chosen_generator(const string &name)
{
    vector<string> names = GeneratorRegistry::enumerate();
    if (names.empty())
        throw Refusal{"this file registers no Halide generator", "end it with HALIDE_REGISTER_GENERATOR(Class, name)"};
    if (name.empty() ? names.size() == 1 : std::count(names.begin(), names.end(), name))
        return name.empty() ? names[0] : name;
    string hint = "choose with --generator among";
    for (const string &other : names)
        hint += " " + other;
    throw Refusal{name.empty() ? "this file has several generators" : "this file has no generator '" + name + "'",
                  hint};
}

/* Hardware answers no bounds query and has no assertions, and some generators insist on a target that says so. */
static GeneratorContext context_for(const std::map<string, string> &settings, bool auto_schedule)
{
    Target target = settings.count("target")
                        ? Target(settings.at("target"))
                        : baseline_target().with_feature(Target::NoBoundsQuery).with_feature(Target::NoAsserts);
#ifdef SLUICE_HALIDE_14
    return GeneratorContext(target, auto_schedule);
#else
    return GeneratorContext(target, AutoschedulerParams(auto_schedule ? "Sluice" : ""));
#endif
}

static bool has_types(const GeneratorInputBase *input)
{
#ifdef SLUICE_HALIDE_14
    return input->types_defined();
#else
    return input->gio_types_defined();
#endif
}

/* What --set gives to the context, and not to a GeneratorParam. */
static bool is_of_context(const string &name)
{
    return name == "target" || name == "auto_schedule";
}

static Pipeline generate(Program &program, const std::map<string, string> &settings, bool auto_schedule)
{
    program.generator.reset(static_cast<GeneratorBase *>(
        GeneratorRegistry::create(program.name, context_for(settings, auto_schedule)).release()));
    GeneratorParamInfo &info = program.generator->param_info();
    program.generator_params = {"target", "auto_schedule"};
    for (GeneratorParamBase *param : info.generator_params()) {
        if (is_of_context(param->name()))
            continue;
        program.generator_params.push_back(param->name());
        if (settings.count(param->name()))
            param->set_from_string(settings.at(param->name()));
    }
    program.generator->ensure_configure_has_been_called();
    for (GeneratorInputBase *input : info.inputs()) {
        /* NAME.?type and NAME.?dim are those of a bound file, for an input that has none. */
        const string &name = input->name();
        if (!has_types(input) && settings.count(name + ".?type"))
            input->types_ = parse_halide_type_list(settings.at(name + ".?type"));
        if (!input->dims_defined() && settings.count(name + ".?dim"))
            input->dims_ = std::stoi(settings.at(name + ".?dim"));
        if (!has_types(input) || !input->dims_defined())
            throw Refusal{"the input '" + name + "' has no type or no number of dimensions",
                          "bind a file to it, or give what it lacks, as in --set " + name + ".type=uint8 --set " +
                              name + ".dim=2",
                          name, true};
    }
    return program.generator->build_pipeline();
}

static bool wants_estimates(const std::map<string, string> &settings)
{
    const string value = settings.count("auto_schedule") ? settings.at("auto_schedule") : "true";
    if (value != "true" && value != "True" && value != "false" && value != "False")
        throw Refusal{"--set cannot make auto_schedule " + value, "it is true or false"};
    return value == "true" || value == "True";
}

static Program load(const string &name, const std::map<string, string> &settings)
{
    Program program = {chosen_generator(name)};
    Pipeline pipeline;
    /* A generator that expects an autoscheduler gives its estimates, and leaves its definitions as they were written.
     */
    try {
        pipeline = generate(program, settings, wants_estimates(settings));
    } catch (const Halide::Error &) {
        pipeline = generate(program, settings, false);
    }
    GeneratorParamInfo &info = program.generator->param_info();
    for (GeneratorInputBase *input : info.inputs())
        for (const Parameter &parameter : input->parameters_)
            if (parameter.is_buffer())
                program.inputs.push_back(make_port(parameter.name(), parameter));
            else if (!parameter.type().is_handle())
                program.scalars.push_back(parameter);
    for (GeneratorOutputBase *output : info.outputs())
        for (size_t i = 0; i < output->funcs().size(); i++)
            add_output(program, output->array_name(i), output->funcs()[i].function());
    if (info.outputs().empty()) /* the older build() method */
        for (const Func &f : pipeline.outputs())
            add_output(program, f.name(), f.function());
    std::set<string> seen;
    for (const Port &output : program.outputs)
        add_function(program, seen, output.function, true);
    return program;
}

/* Whether a variable is a port's min or extent. Ports count from the first input to the last output. */
struct Side {
    int port = -1, dim = 0;
    bool is_extent = false;
};

static Side side_of(const Program &program, const Variable *var)
{
    int index = 0;
    for (const vector<Port> *ports : {&program.inputs, &program.outputs})
        for (const Port &port : *ports) {
            for (int d = 0; var->param.same_as(port.parameter) && d < port.parameter.dimensions(); d++)
                for (bool is_extent : {false, true})
                    if (ends_with(var->name, (is_extent ? ".extent." : ".min.") + std::to_string(d)))
                        return {index, d, is_extent};
            index++;
        }
    return {};
}
