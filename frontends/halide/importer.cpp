/* Linked with a user's generator, this makes the program that Sluice runs to read the generator or to be judged by it.
 *
 *     importer describe|judge FOLDER GENERATOR [NAME VALUE]...
 *
 * It answers in FOLDER/answer.json. Compile it with -fno-access-control: Halide has no public way to list a
 * generator's parameters. Each part builds on those before it. */
/* clang-format off */
#include "program.hpp"
#include "lower.hpp"
#include "describe.hpp"
#include "judge.hpp"
/* clang-format on */

static string refused(const Refusal &refusal)
{
    return "{\"error\":" +
           list({json_string(refusal.cause), json_string(refusal.hint), json_string(refusal.subject),
                 number(refusal.lacks_type)}) +
           "}";
}

static string answer(const vector<string> &words)
{
    std::map<string, string> settings;
    for (size_t i = 4; i + 1 < words.size(); i += 2)
        settings[words[i]] = words[i + 1];
    try {
        Program program = load(words[3], settings);
        return words[1] == "describe" ? Describer(program).describe() : judge(program, words[2]);
    } catch (const Refusal &refusal) {
        return refused(refusal);
    } catch (const Halide::Error &error) {
        return refused({string("Halide says: ") + error.what()});
    } catch (const std::exception &error) {
        return refused({string("the generator threw an exception: ") + error.what()});
    }
}

int main(int argc, char **argv)
{
    vector<string> words(argv, argv + argc);
    return argc < 4 || !(std::ofstream(words[2] + "/answer.json") << answer(words) << std::flush);
}
