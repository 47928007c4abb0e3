#pragma once

// Adds variables and operators to one block after another of a program that was read from PIR,
// where no two variables have the same name.

#include "umiak/formats/description.h"

namespace umiak::fluid_writer {

using NameList = std::vector<std::string>;

class Editor {
 public:
  explicit Editor(ProgramDescription& program) : program_(program) {
    for (size_t block = 0; block < program.size(); ++block) {
      for (const VariableDescription& variable : program[block].variables)
        variables_[variable.name] = {variable, block};
    }
  }

  /// Makes a block the open one, and returns the one before.
  size_t open(size_t block) { return std::exchange(block_, block); }

  const VariableDescription& variable(const std::string& name) const {
    return variables_.at(name).first;
  }
  size_t block_of(const std::string& name) const { return variables_.at(name).second; }
  const Spec& spec(const std::string& name) const { return variable(name).spec; }

  std::string declare(const Spec& spec, VariableType type = VariableType::Dense) {
    std::string name;
    while (name.empty() || variables_.contains(name)) name = "%tmp_" + std::to_string(count_++);
    variables_[name] = {program_[block_].variables.emplace_back(name, type, spec), block_};
    return name;
  }

  void append(OperatorDescription op) { program_[block_].operators.push_back(std::move(op)); }

  void copy(const std::string& from, const std::string& to) {
    append({"assign", {{"X", {from}}}, {{"Out", {to}}}});
  }

  /// Appends an operator with a new variable in its slot Out, and returns that.
  std::string apply(std::string type, Slots<std::string> inputs, const Spec& result,
                    NamedAttributes attributes = {}) {
    std::string name = declare(result);
    append({std::move(type), std::move(inputs), {{"Out", {name}}}, std::move(attributes)});
    return name;
  }

  std::string cast(const std::string& x, DType dtype) {
    if (spec(x).dtype == dtype) return x;
    return apply("cast", {{"X", {x}}}, {spec(x).shape, dtype},
                 {{"in_dtype", spec(x).dtype}, {"out_dtype", dtype}});
  }

 private:
  ProgramDescription& program_;
  std::map<std::string, std::pair<VariableDescription, size_t>> variables_;
  size_t block_ = 0;
  size_t count_ = 0;
};

}  // namespace umiak::fluid_writer
