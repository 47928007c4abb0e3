#pragma once

// Writes a program of recorded ops in Paddle 3's form: PIR, as JSON.

#include "umiak/formats/model.h"

namespace umiak {

struct PirFiles {
  std::string program;
  /// In the order of their file.
  std::map<std::string, Tensor> parameters;
  /// The serial numbers of the embedding tables that it reads, in the order in which it counts
  /// them.
  std::vector<int64_t> tables;
};

/// The part of a program, cloned for testing, that leads from the feeds to the fetches. Persistable
/// variables are read from `scope`, and a constant that is among `names` keeps its name.
///
/// A variable of `updates` is a constant that takes the other's value after each run. That becomes
/// a write to its parameter, as does what the program leaves in a persistable variable.
///
/// Throws, listing them all, if the fetches need ops that cannot be written.
PirFiles write_pir(const Check& check, const Model& model, const Scope& scope,
                   const std::vector<std::pair<std::string, Tensor>>& names = {},
                   const std::map<std::string, std::string>& updates = {});

}  // namespace umiak
