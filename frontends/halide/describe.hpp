/* Writes a program as the JSON that description.c reads. */

static string json_string(const string &text)
{
    string result = "\"";
    for (unsigned char c : text) {
        char escape[8];
        snprintf(escape, sizeof escape, "\\u%04x", c);
        result += c < ' ' || c > '~' || c == '"' || c == '\\' ? string(escape) : string(1, char(c));
    }
    return result + "\"";
}

template <typename Items, typename Print> static string list(const Items &items, Print print)
{
    string result;
    for (const auto &item : items)
        result += (result.empty() ? "" : ",") + print(item);
    return "[" + result + "]";
}

static string list(std::initializer_list<string> items)
{
    return list(items, [](const string &item) { return item; });
}

static string number(int64_t value)
{
    return std::to_string(value);
}

class Describer
{
    const Program &program;
    vector<string> nodes, tables;
    std::map<string, int> node_numbers, table_numbers;
    /* The definition in hand, and the numbers of its expressions. */
    const Function *function = nullptr;
    vector<ReductionVariable> rvars;
    bool is_update = false;
    std::map<Expr, string, ExprCompare> known;
    string subject;

    [[noreturn]] void refuse(const string &construct, const string &hint)
    {
        throw Refusal{"'" + split_string(subject, "$")[0] + "' " + construct, hint, subject};
    }

    string type(Type t)
    {
        if (t.is_handle() || t.is_vector() || (t.is_float() && t.bits() < 32)) {
            std::ostringstream name;
            name << t;
            refuse("has the type " + name.str() + ", which Sluice lacks", "use integers, bool, float or double");
        }
        return list({number(t.is_uint() ? 0 : t.is_int() ? 1 : 2), number(t.bits())});
    }

    string exprs(const vector<Expr> &all)
    {
        return list(all, [&](const Expr &e) { return expr(e); });
    }

    /* Returns the number of a node, and gives equal nodes the same number. `first` and `second` become `index` and
     * `part` of struct halide_node. For an operator, `second` says that its result can differ from Halide's. */
    string node(const string &op, Type t, const vector<Expr> &args, int64_t first = 0, int second = 0)
    {
        string text = list({json_string(op), type(t), exprs(args), number(first), number(second)});
        if (node_numbers.emplace(text, nodes.size()).second)
            nodes.push_back(text);
        return number(node_numbers[text]);
    }

    string variable(const Variable *var)
    {
        for (size_t i = 0; i < program.scalars.size(); i++)
            if (var->param.same_as(program.scalars[i]))
                return node("scalar", var->type, {}, i);
        if (Side side = side_of(program, var); side.port >= 0)
            return node(side.is_extent ? "extent_of" : "min_of", var->type, {}, side.port, side.dim);
        for (size_t i = 0; i < rvars.size(); i++)
            if (var->name == rvars[i].var)
                return node("rvar", var->type, {}, i);
        for (int d = 0; function && !var->param.defined() && d < function->dimensions(); d++)
            if (var->name == function->args()[d])
                return node("var", var->type, {}, d);
        refuse("uses " + var->name + ", which has no meaning in hardware",
               "use the generator's Inputs, and the mins and extents of its buffers");
    }

    int table(const Buffer<> &buffer)
    {
        if (table_numbers.emplace(buffer.name(), tables.size()).second) {
            vector<int> dims;
            string bytes;
            buffer.get()->for_each_element([&](const int *at) {
                for (int i = 0; i < buffer.type().bytes(); i++)
                    for (int shift : {4, 0})
                        bytes += "0123456789abcdef"[buffer.raw_buffer()->address_of(at)[i] >> shift & 15];
            });
            for (int d = 0; d < buffer.dimensions(); d++)
                dims.push_back(d);
            auto side = [&](int d) { return list({number(buffer.dim(d).min()), number(buffer.dim(d).extent())}); };
            tables.push_back(
                list({json_string(buffer.name()), type(buffer.type()), list(dims, side), json_string(bytes)}));
        }
        return table_numbers[buffer.name()];
    }

    string read(const Call *call)
    {
        for (size_t i = 0; call->call_type == Call::Halide && i < program.functions.size(); i++)
            if (call->name == program.functions[i].name())
                return node("call", call->type, call->args, i, call->value_index);
        const Call *image = call->call_type == Call::Image ? call : wrapped_image(Function(call->func));
        for (size_t i = 0; i < program.inputs.size(); i++)
            if (image->param.same_as(program.inputs[i].parameter))
                return node("input", call->type, call->args, i);
        Buffer<> buffer = image->param.defined() ? image->param.buffer() : image->image;
        if (!buffer.defined() || !buffer.data())
            refuse("reads the buffer " + image->name + ", which has no data",
                   "declare it as an Input of the generator");
        return node("table", call->type, call->args, table(buffer));
    }

    string call(const Call *call)
    {
        if (call->call_type == Call::Halide || call->call_type == Call::Image)
            return read(call);
        const string name = call->is_intrinsic() ? call->name : library_name(call);
        if (is_maths(call) || is_among(name, {"sqrt", "floor", "ceil", "round", "abs", "absd", "popcount",
                                              "count_leading_zeros", "bitwise_and", "bitwise_or", "bitwise_xor",
                                              "bitwise_not", "shift_left", "shift_right", "rounding_shift_right"}))
            return node(name, call->type, call->args, 0, is_maths(call));
        if (name == "undef" && !is_update)
            return node(name, call->type, {});
        type(call->type);
        if (Expr lowered = lower_inexact(call); lowered.defined())
            return node("cast", call->type, {lowered}, 0, true);
        if (Expr lowered = lower_call(call); lowered.defined())
            return expr(lowered);
        if (Expr folded = name.empty() ? Expr(call) : simplify(call); is_const(folded))
            return expr(folded);
        if (ends_with(call->name, "_f64"))
            refuse("takes " + name + " of a double, and Sluice's maths functions are of floats",
                   "cast the operand with cast<float>");
        if (name.empty())
            refuse("calls the extern function " + call->name + ", which cannot be hardware",
                   "compute it with Halide's operators, or read it from a constant Buffer");
        refuse("uses " + name + ", which Sluice cannot make hardware of", "write it with other operators");
    }

    template <typename Node> bool binary(const Expr &e, const char *op, string &result)
    {
        if (const Node *both = e.as<Node>())
            result = node(op, e.type(), {both->a, both->b});
        return !result.empty();
    }

    string new_expr(const Expr &e)
    {
        if (const IntImm *constant = e.as<IntImm>())
            return node("const", e.type(), {}, constant->value);
        if (const UIntImm *constant = e.as<UIntImm>())
            return node("const", e.type(), {}, constant->value);
        if (const FloatImm *constant = e.as<FloatImm>())
            return node("const", e.type(), {}, reinterpret_bits<int64_t>(constant->value));
        if (const Variable *var = e.as<Variable>())
            return variable(var);
        if (const Cast *cast = e.as<Cast>())
            return node("cast", e.type(), {cast->value});
#ifndef SLUICE_HALIDE_14
        if (const Reinterpret *bits = e.as<Reinterpret>()) {
            type(e.type());
            type(bits->value.type());
            return expr(lower_reinterpret(e.type(), bits->value));
        }
#endif
        if (const Not *inverse = e.as<Not>())
            return node("bitwise_not", e.type(), {inverse->a});
        if (const Select *choice = e.as<Select>())
            return node("select", e.type(), {choice->condition, choice->true_value, choice->false_value});
        if (e.as<Call>())
            return call(e.as<Call>());
        string r;
        if (binary<Add>(e, "add", r) || binary<Sub>(e, "sub", r) || binary<Mul>(e, "mul", r) ||
            binary<Div>(e, "div", r) || binary<Mod>(e, "mod", r) || binary<Min>(e, "min", r) ||
            binary<Max>(e, "max", r) || binary<EQ>(e, "eq", r) || binary<NE>(e, "ne", r) || binary<LT>(e, "lt", r) ||
            binary<LE>(e, "le", r) || binary<GT>(e, "gt", r) || binary<GE>(e, "ge", r) ||
            binary<And>(e, "bitwise_and", r) || binary<Or>(e, "bitwise_or", r))
            return r;
        std::ostringstream text;
        text << e;
        refuse("holds " + text.str().substr(0, 80) + ", which Sluice cannot make hardware of",
               "write it with scalar operators");
    }

    /* The node of an expression, which must have no lets. */
    string expr(const Expr &e)
    {
        if (!known.count(e))
            known.emplace(e, new_expr(e));
        return known[e];
    }

    string root(const Expr &e)
    {
        return e.defined() ? expr(substitute_in_all_lets(e)) : "-1";
    }

    /* A hint that Sluice cannot express is dropped. */
    string hint(const Expr &e)
    {
        try {
            return root(e);
        } catch (const Refusal &) {
            return "-1";
        }
    }

    string definition(const Definition &d)
    {
        known.clear();
        rvars = d.schedule().rvars();
        is_update = !d.is_init();
        vector<Expr> values = d.values();
        for (size_t i = 0; is_update && i < values.size(); i++)
            values[i] = without_undef(values[i], Call::make(*function, d.args(), i));
        auto each = [&](const Expr &e) { return root(e); };
        auto rvar = [&](const ReductionVariable &r) {
            return list({json_string(r.var), root(r.min), root(r.extent), root(simplify(r.min + r.extent - 1))});
        };
        return list({list(d.args(), each), list(values, each), list(rvars, rvar), list(d.split_predicate(), each)});
    }

    string defined(const Function &f)
    {
        function = &f;
        subject = f.name();
        vector<Definition> all = f.updates();
        all.insert(all.begin(), f.definition());
        return list(
            {json_string(f.name()), list(f.args(), json_string), list(all, [&](auto &d) { return definition(d); })});
    }

    string port(const Port &port)
    {
        subject = port.name;
        size_t index = 0;
        while (port.function.get_contents().defined() && program.functions[index].name() != port.function.name())
            index++;
        auto hints = [&](const Hint &h) {
            return list(
                {hint(h.estimated_min), hint(h.estimated_extent), hint(h.required_min), hint(h.required_extent)});
        };
        return list({json_string(port.name), json_string(port.group), type(port.parameter.type()),
                     list(port.hints, hints), number(index), number(port.element)});
    }

    string scalar(const Parameter &p)
    {
        subject = p.name();
        auto typed = [&](const Expr &e) { return hint(e.defined() ? cast(p.type(), e) : e); };
        return list({json_string(p.name()), type(p.type()),
                     typed(p.default_value().defined() ? p.default_value() : p.estimate()), typed(p.min_value()),
                     typed(p.max_value()), typed(p.estimate())});
    }

  public:
    explicit Describer(const Program &program) : program(program)
    {
    }

    string describe()
    {
        string text = "{\"name\":" + json_string(program.name);
        text += ",\n\"generator_params\":" + list(program.generator_params, json_string);
        text += ",\n\"scalars\":" + list(program.scalars, [&](auto &p) { return scalar(p); });
        text += ",\n\"inputs\":" + list(program.inputs, [&](auto &p) { return port(p); });
        text += ",\n\"outputs\":" + list(program.outputs, [&](auto &p) { return port(p); });
        text += ",\n\"functions\":" + list(program.functions, [&](auto &f) { return defined(f); });
        text += ",\n\"tables\":" + list(tables, [](auto &table) { return table; });
        return text + ",\n\"nodes\":" + list(nodes, [](auto &node) { return node; }) + "}";
    }
};
