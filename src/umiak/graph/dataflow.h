#pragma once

// Which variables an operation depends on and affects, through its blocks too.

#include "umiak/graph/program.h"

namespace umiak {

VariableIds reads_of(const Program& program, const Operation& operation);
VariableIds writes_of(const Program& program, const Operation& operation);

/// The dense persistable variables that a program for testing carries from one run to the next.
VariableIds state_of(const Program& program);

/// The variables that gradients reach, found by walking a block from its end.
class GradientReach {
 public:
  explicit GradientReach(const Program& program)
      : program_(program), reached_(program.variables().size()), blocked_(reached_) {}

  /// Starts gradients from these variables.
  void add(const VariableIds& ids);

  /// Lets no gradient pass these.
  void block(const VariableIds& ids);

  /// Goes back over one operation, and returns whether a gradient passes through it.
  bool pass(const Operation& operation);

  bool reaches(VariableId id) const { return id < reached_.size() && reached_[id]; }

 private:
  const Program& program_;
  std::vector<bool> reached_;
  std::vector<bool> blocked_;
};

}  // namespace umiak
