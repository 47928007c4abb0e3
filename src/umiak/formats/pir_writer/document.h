#pragma once

// A PIR program as Paddle 3.3 stores it: ops on numbered values, each of which is set once.

#include <string>
#include <variant>
#include <vector>

#include "umiak/core/array.h"

namespace umiak::pir_writer {

/// Results count up from 1, and blocks' arguments down from -1. 0 is an absent operand.
using ValueId = int64_t;

/// An attribute. Paddle checks its kind and width when it loads an op. Dims are an IntArray.
using Setting = std::variant<bool, int32_t, int64_t, float, double, std::string, DType, Place, Dims,
                             std::vector<int32_t>, std::vector<int64_t>, std::vector<float>,
                             std::vector<double>>;
using Settings = std::vector<std::pair<std::string, Setting>>;

/// A tensor array, whose length may change during a run.
struct ArrayOf {
  Spec item;
};

/// That of a tensor, of a fixed list of them, or of an array.
using Type = std::variant<Spec, std::vector<Spec>, ArrayOf>;

struct Value {
  ValueId id;
  Type type;
  bool stop_gradient = true;
};

struct Op;

struct Region {
  std::vector<Value> arguments;
  std::vector<Op> ops;
};

struct Op {
  std::string name;
  std::vector<ValueId> operands;
  Settings settings;
  std::vector<Value> results;
  std::vector<Region> regions;
  /// If it is an assertion that checks an op's inputs: that op's results, without which it goes.
  std::vector<ValueId> guarded;
};

/// Leaves out what no fetch and no assertion depends on: ops, but for the program's inputs, and
/// what branches and loops hand on.
void prune(Region& program);

std::string to_json(const Region& program);

}  // namespace umiak::pir_writer
