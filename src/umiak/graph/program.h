#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "umiak/graph/operator.h"

namespace umiak {

/// A position in a program's one table of variables, which all its blocks share.
using VariableId = size_t;
using VariableIds = std::vector<VariableId>;

struct Variable {
  enum class Source : uint8_t { Computed, Feed, Scope, Constant };

  std::string name;
  /// Advisory: the run checks real shapes.
  Spec spec;
  Source source = Source::Computed;
  size_t block = 0;
  bool stop_gradient = true;
  /// Whether `stop_gradient` was set, and so binds the run. Otherwise it was only inferred.
  bool stop_gradient_set = false;
  Tensor constant;
  /// Shared only with its copies: in clones, and in programs that use it from the scope.
  uint64_t identity = 0;
  /// False until an operator that writes it has shown its spec.
  bool has_spec = true;
  /// A list's spec is that of an item.
  Cell::Kind kind = Cell::Kind::Dense;
  /// Whether a feed must have its shape and dtype.
  bool checks_feed = true;
  /// Advisory, as the spec is.
  size_t lod_level = 0;

  bool is_list() const { return kind == Cell::Kind::List; }
};

enum class Role : uint8_t { Forward, Backward, Optimize };

/// One entry in a block. Its action says what it does with the variables in its slots.
struct Operation {
  /// A recorded op, from slot X to slot Out.
  using Call = std::function<Tensors(TensorList)>;
  /// One of Paddle's operators.
  using Named = const OperatorDefinition*;
  /// Runs the backward engine from Targets, with Seeds, to Sources; no gradient passes Constants.
  struct Gradient {};
  /// Runs one block, as X says, and gives Out that block's results.
  struct Branch {
    size_t if_true;
    size_t if_false;
  };
  /// Starts Out from X, and gives it the body's results for as long as the test's result holds.
  struct Loop {
    size_t test;
    size_t body;
  };
  /// Runs the body for each position along the first axis of X, with `slices` holding the values
  /// there. `states` start from Initial, and then take the body's first results. Out stacks the
  /// rest.
  struct Scan {
    size_t body;
    VariableIds slices;
    VariableIds states;
    bool reverse = false;
  };

  std::string type;
  std::variant<Call, Named, Gradient, Branch, Loop, Scan> action;
  Slots<VariableId> inputs;
  Slots<VariableId> outputs;
  NamedAttributes attributes;
  bool differentiable = true;
  Role role = Role::Forward;
  /// The file and line of the user's code that built it.
  std::string origin;
  /// The action of a recorded op in a clone for testing, if that differs.
  Call call_for_test;

  std::vector<size_t> blocks() const;
};

struct Block {
  size_t parent = 0;
  std::vector<std::shared_ptr<const Operation>> operations;
  VariableIds results;
};

class Plan;

/// Operations on variables, to be run later. As a thread's recorder, it takes down the ops that the
/// thread calls. One thread builds it; any number may then run it.
class Program final : public Recorder, public std::enable_shared_from_this<Program> {
 public:
  static std::shared_ptr<Program> create() { return std::shared_ptr<Program>(new Program); }

  /// A copy. For testing, it lacks the gradients and updates, and its operators have `is_test` set.
  std::shared_ptr<Program> clone(bool for_test) const;

  const std::vector<Variable>& variables() const { return variables_; }
  const Variable& variable(VariableId id) const { return variables_[id]; }
  const std::vector<Block>& blocks() const { return blocks_; }
  size_t current_block() const { return current_block_; }

  std::optional<VariableId> find(const std::string& name) const;

  /// Adds a variable to the open block, or for one that is not computed to the first block.
  VariableId declare(Variable variable);

  /// Declares a computed variable for each spec, named as Paddle names the outputs of `type`.
  VariableIds declare_outputs(std::string_view type, std::span<const Spec> specs,
                              bool stop_gradient);

  /// A name that no variable has, as `declare_outputs` would choose it.
  std::string fresh_name(std::string_view type);

  void rename(VariableId id, const std::string& name);
  void set_stop_gradient(VariableId id, bool stop);

  /// Says what an operator writes to a variable.
  void describe(VariableId id, const Spec& spec, size_t lod_level);

  /// Has the variable live in the scope, from one run to the next, or not.
  void set_persistable(VariableId id, bool persistable);

  /// The tensor that stands for a variable.
  Tensor symbol(VariableId id);

  /// The variable that a tensor stands for here. Another program's persistable variable is declared
  /// here too, and a tensor with a value becomes a constant that shares its memory.
  VariableId resolve(const Check& check, const Tensor& tensor);
  VariableIds resolve(const Check& check, TensorList tensors);

  /// Appends to the open block, with the present role and origin.
  void append(Operation operation);
  void remove(size_t block, size_t position);

  /// Returns a new, empty block inside the open one.
  size_t add_block(const Check& check);

  /// Makes a block the open one, and returns the one before.
  size_t open_block(size_t block);

  /// Calls `work` with a block open, and then reopens the one before, whatever is thrown.
  void within_block(size_t block, const std::function<void()>& work);

  void set_results(size_t block, VariableIds results);

  /// Records what `build` calls in a new block, whose results are what it returns.
  size_t record_block(const Check& check, const std::function<Tensors()>& build);

  /// Sets the role of the operations that follow, and returns the one before.
  Role set_role(Role role) { return std::exchange(role_, role); }

  Tensors record(DeferredCall call, TensorList inputs, std::span<const Spec> outputs) override;

  /// The plan for these fetches, made once for each version of the program.
  std::shared_ptr<const Plan> plan(const std::vector<std::string>& fetches, bool prune) const;

 private:
  struct CachedPlan {
    std::vector<std::string> fetches;
    bool prune;
    std::shared_ptr<const Plan> plan;
  };

  Program() = default;
  VariableId capture(const Check& check, const Tensor& tensor);
  void changed();

  std::vector<Variable> variables_;
  std::unordered_map<std::string, VariableId> ids_;
  std::vector<Block> blocks_{1};
  std::unordered_map<std::string, int64_t> name_counts_;
  std::unordered_multimap<const void*, VariableId> constants_;
  size_t current_block_ = 0;
  Role role_ = Role::Forward;

  mutable std::mutex plans_mutex_;
  mutable std::vector<CachedPlan> plans_;
};

/// What a program's symbols are.
class ProgramSymbol final : public Symbol {
 public:
  ProgramSymbol(std::shared_ptr<Program> program, VariableId id)
      : program_(std::move(program)), id_(id) {}

  /// Throws unless the tensor is a symbol.
  static const ProgramSymbol& of(const Check& check, const Tensor& tensor);

  const std::shared_ptr<Program>& program() const { return program_; }
  VariableId id() const { return id_; }
  const Variable& variable() const { return program_->variable(id_); }

  const std::string& name() const override { return variable().name; }
  bool is_leaf() const override { return variable().source != Variable::Source::Computed; }
  void set_stop_gradient(bool stop) override { program_->set_stop_gradient(id_, stop); }
  Recorder& recorder() const override { return *program_; }

 private:
  std::shared_ptr<Program> program_;
  VariableId id_;
};

/// The program into which an op on these tensors would go. Throws if it would run at once.
Program& program_for(const Check& check, TensorList tensors);

/// Sets how an operation learns its origin.
void set_origin_finder(std::string (*finder)());

}  // namespace umiak
