#include "umiak/formats/fluid_writer/writer.h"

#include <set>

#include "umiak/formats/fluid_writer/definitions.h"
#include "umiak/formats/fluid_writer/operators.h"
#include "umiak/schema/releases.h"

namespace umiak {
namespace fluid_writer {
namespace {

/// A block of fluid's has no arguments and no results: it reads and writes the variables outside
/// it, and its operator lists those.
class Writer {
 public:
  explicit Writer(ProgramDescription& program) : program_(program), editor_(program) {}

  void run(const Check& check) {
    write_block(0, {});
    for (BlockDescription& block : program_) std::ranges::for_each(block.operators, add_defaults);
    // Paddle's `jit.load` takes the inputs in the reverse order of their operators.
    std::vector<OperatorDescription>& main = program_[0].operators;
    const auto rest =
        std::ranges::stable_partition(main, [](const auto& op) { return op.type == "feed"; });
    std::reverse(main.begin(), rest.begin());
    std::string list;
    for (const std::string& refusal : refusals_) list += (list.empty() ? "" : "; ") + refusal;
    if (list.empty()) return;
    check.fail(ErrorKind::NotImplemented, "a .pdmodel cannot hold ", list,
               "; FLAGS_enable_pir_api=1 saves this model as JSON");
  }

 private:
  /// PIR's writer yields only copies, so no result is among the `targets` that they go to.
  void write_block(size_t block, const NameList& targets) {
    const size_t outer = editor_.open(block);
    for (OperatorDescription& op : std::exchange(program_[block].operators, {})) {
      if (op.type == "while") {
        write_loop(op);
      } else if (op.type == "conditional_block") {
        write_branch(op);
      } else {
        write_named(std::move(op));
      }
    }
    const NameList results = std::exchange(program_[block].results, {});
    for (size_t i = 0; i < results.size(); ++i) editor_.copy(results[i], targets.at(i));
    editor_.open(outer);
  }

  void write_named(OperatorDescription op) {
    const std::string type = op.type;
    try {
      write_operator(editor_, std::move(op));
    } catch (const Error& error) {
      refusals_.insert(type + " (" + error.what() + ")");
    }
  }

  /// The variables in one side's slots of a block's operators that lie outside the block.
  NameList outside(size_t block, bool are_written) const {
    std::set<std::string> found;
    const auto note = [&](const Slots<std::string>& slots) {
      for (const auto& [slot, names] : slots) {
        for (const std::string& name : names) {
          if (editor_.block_of(name) != block) found.insert(name);
        }
      }
    };
    for (const OperatorDescription& op : program_[block].operators) {
      note(are_written ? op.outputs : op.inputs);
      if (!are_written) note(op.computed);
    }
    return {found.begin(), found.end()};
  }

  NameList step_scopes() { return {editor_.declare({}, VariableType::StepScopes)}; }

  /// The first of the values that go round is the condition.
  void write_loop(const OperatorDescription& op) {
    const NameList& carried = op.outputs.at("Results");
    for (size_t i = 0; i < carried.size(); ++i)
      editor_.copy(op.inputs.at("Initial")[i], carried[i]);
    const size_t body = op.sub_block.value_or(0);
    write_block(body, carried);
    // What a loop of no turns leaves as it was counts as read.
    const NameList written = outside(body, true);
    NameList read;
    std::ranges::set_union(outside(body, false), written, std::back_inserter(read));
    editor_.append({"while",
                    {{"X", read}, {"Condition", {carried[0]}}},
                    {{"Out", written}, {"StepScopes", step_scopes()}},
                    {{"is_test", Scalar(false)}},
                    {},
                    body});
  }

  /// Each side is an operator of its own, and `select_input` picks from their results.
  void write_branch(const OperatorDescription& op) {
    const std::string condition = op.inputs.at("Cond")[0];
    const std::string opposite =
        editor_.apply("logical_not", {{"X", {condition}}}, editor_.spec(condition));
    const std::string mask = editor_.cast(condition, DType::Int32);
    const NameList& results = op.outputs.at("Results");
    const NameList if_true = write_side(op.sub_block.value_or(0), condition, results);
    const NameList if_false = write_side(op.else_block.value_or(0), opposite, results);
    for (size_t i = 0; i < results.size(); ++i) {
      editor_.append({"select_input",
                      {{"X", {if_false[i], if_true[i]}}, {"Mask", {mask}}},
                      {{"Out", {results[i]}}}});
    }
  }

  NameList write_side(size_t block, const std::string& condition, const NameList& results) {
    NameList own;
    for (const std::string& result : results) own.push_back(editor_.declare(editor_.spec(result)));
    write_block(block, own);
    editor_.append({"conditional_block",
                    {{"Cond", {condition}}, {"Input", outside(block, false)}},
                    {{"Out", outside(block, true)}, {"Scope", step_scopes()}},
                    {{"is_scalar_condition", Scalar(true)}},
                    {},
                    block});
    return own;
  }

  ProgramDescription& program_;
  Editor editor_;
  std::set<std::string> refusals_;
};

}  // namespace
}  // namespace fluid_writer

std::string write_fluid(const Check& check, std::string_view json) {
  ProgramDescription program = parse_pir(check, json);
  fluid_writer::Writer(program).run(check);
  return serialize_program(program, kPaddle33);
}

}  // namespace umiak
