#pragma once

// An exported model: a program with its inputs and outputs, to and from its description.

#include "umiak/formats/description.h"
#include "umiak/graph/program.h"

namespace umiak {

namespace tables {
class ServedTable;
using ServedTables = std::vector<std::shared_ptr<const ServedTable>>;
}  // namespace tables

// The ops of umiak's own that a model may have.

/// It takes ids to their rows, by the table whose position among the model's is its attribute
/// `table`.
inline constexpr std::string_view kTableLookup = "umiak_table_lookup";

/// A named operator on ragged batches, which PIR lacks. The attribute "@type" has its type, and
/// "@inputs" and "@outputs" the slot of each operand and result, with spaces between. In a
/// description, its type follows this name and a colon, so that no release's flags reach it.
inline constexpr std::string_view kRaggedOperator = "umiak_ragged_operator";

/// It gives its first operand the LoD of the first that has one, and as many rows.
inline constexpr std::string_view kInheritLod = "umiak_inherit_lod";

inline bool is_own_operator(std::string_view type) { return type.starts_with("umiak_"); }

struct Model {
  std::shared_ptr<Program> program;
  std::vector<std::string> feeds;
  std::vector<std::string> fetches;
};

/// The names of its inputs and of its outputs, in order.
std::vector<std::string> feeds_of(const Check& check, const ProgramDescription& description);
std::vector<std::string> fetches_of(const Check& check, const ProgramDescription& description);

/// The types of its operators that umiak does not have, sorted.
std::vector<std::string> lacking_operators(const ProgramDescription& description);

/// Throws if the description is inconsistent, or lists the operators that umiak lacks.
Model import_model(const Check& check, const ProgramDescription& description,
                   const tables::ServedTables& tables = {});

/// Describes the operations that lead from the feeds to the fetches, which must be Paddle's own.
ProgramDescription export_model(const Check& check, const Model& model);

}  // namespace umiak
