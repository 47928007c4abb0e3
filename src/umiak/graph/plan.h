#pragma once

#include "umiak/graph/program.h"

namespace umiak {

/// What the executor needs to run one version of a program for some fetches. It holds all of that
/// itself, so a run is not disturbed by later changes to the program.
class Plan {
 public:
  struct Step;

  struct Sequence {
    std::vector<Step> steps;
    VariableIds results;
  };

  struct Step {
    std::shared_ptr<const Operation> operation;
    /// Its slots X and Out.
    VariableIds inputs;
    VariableIds outputs;
    /// The variables that nothing after it reads.
    VariableIds last_uses;
    std::vector<Sequence> blocks;
    /// Whether a later gradient passes through it, so that it goes on the tape.
    bool taped = false;
    /// For a gradient, whether a later one needs the tape too.
    bool keeps_tape = false;
  };

  /// A variable whose value comes from outside the run.
  struct Input {
    VariableId id;
    /// What reads it first: an operator, or null for a fetch.
    std::shared_ptr<const Operation> reader;
    /// A block that may not run writes it first. It is taken if it is fed, and need not be.
    bool is_optional = false;
  };

  /// With `prune`, leaves out the operations on which no fetch depends.
  Plan(const Program& program, const std::vector<std::string>& fetches, bool prune);

  std::vector<Variable> variables;
  Sequence main;
  VariableIds fetches;
  std::vector<Input> inputs;
  /// For each variable, whether it is fetched, and whether a gradient reaches it.
  std::vector<bool> is_fetched;
  std::vector<bool> is_differentiated;

 private:
  using Operations = std::vector<std::shared_ptr<const Operation>>;

  VariableId find_fetch(const Program& program, const std::string& name, Operations& operations);
  void keep_needed(const Program& program, Operations& operations) const;
  Sequence sequence_of(const Program& program, size_t block, const Operations& operations) const;
  void choose_tape(const Program& program);
  void find_inputs(const Program& program);
};

}  // namespace umiak
