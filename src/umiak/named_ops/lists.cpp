// Operators on LoDTensorArrays, and those that take a ragged batch through a loop.
//
// A rank table is int64 [sequences, 2]: each sequence's position and length, the longest first.

#include "umiak/named_ops/adapter.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/sequence/ragged.h"
#include "umiak/ops/shape/py_layer.h"
#include "umiak/ops/shape/shape.h"

namespace umiak::operators {
namespace {

Tensor count(int64_t value) { return full({{1}, DType::Int64}, value); }

/// In a rehearsal, a list has one item.
int64_t position(Op op) { return op.is_rehearsal() ? 0 : integer_in(op, "I", "I", 0); }

/// A negative position counts from the end.
int64_t from_either_end(Op op, std::string_view slot, int64_t at) {
  return at < 0 ? at + op.list_size(slot) : at;
}

Tensors items_of(Op op, std::string_view slot) {
  return op.has_input(slot) && op.list_size(slot) > 0 ? op.list(slot) : Tensors();
}

void pop(OperatorContext& op) {
  const int64_t at = from_either_end(op, "X", op.integer("index", -1));
  op.set_output("Out", op.item("X", at));
  Tensors rest = op.list("X");
  rest.erase(rest.begin() + at);
  op.set_list("Rest", rest);
}

/// Gives a list, or with `decrease_axis` one item.
void slice_list(OperatorContext& op) {
  const auto bound = [&](const Sizes& sizes) {
    const std::vector<int64_t> given = sizes.of(op);
    op.check.value(given.size() == 1, "a list has one axis, and got ", given.size(), " bounds");
    return from_either_end(op, "Input", given[0]);
  };
  const int64_t start = bound({"starts", "StartsTensor", "StartsTensorList"});
  if (op.output("Out").kind() != Cell::Kind::List)
    return op.set_output("Out", distinct(op.item("Input", start)));
  const Tensors items = items_of(op, "Input");
  const int64_t stop =
      std::clamp<int64_t>(bound({"ends", "EndsTensor", "EndsTensorList"}), 0, std::ssize(items));
  op.set_list(
      "Out", TensorList(items.begin() + std::clamp<int64_t>(start, 0, stop), items.begin() + stop));
}

void require_true(OperatorContext& op) {
  if (op.dense("Cond").item().real() != 0) return;
  const std::string message = op.text("message", "");
  op.check.fail(ErrorKind::Value, "an assertion of the model failed", message.empty() ? "" : ": ",
                message);
}

void write(OperatorContext& op) { op.set_item("Out", position(op), op.dense("X")); }

Tensors join_items(Op op) {
  const Tensors items = items_of(op, "X");
  op.check.value(!items.empty(), "the list is empty");
  const bool stacks = op.flag("use_stack", false);
  const int axis = op.check.axis(op.integer("axis", 0), items[0].rank() + (stacks ? 1 : 0));
  const Tensor out = stacks ? stack(items, axis) : concat(items, axis);
  if (op.is_rehearsal()) {
    return {stand_in({out.shape().replace(axis, kUnknown), out.dtype()}),
            stand_in({{kUnknown}, DType::Int32})};
  }
  Positions sizes;
  for (const Tensor& item : items) sizes.push_back(axis < item.rank() ? item.shape(axis) : 1);
  return {out, cast(integer_vector(sizes), DType::Int32)};
}

Tensor rank_table(Op op) {
  op.check.value(op.integer("level", 0) == 0, "ranks only the sequences of level 0");
  if (op.is_rehearsal()) return stand_in({{kUnknown, 2}, DType::Int64});
  const Tensor x = op.dense("X");
  sequences_of(op.check, x);
  const Positions lengths = lengths_from(x.lod()->front());
  Positions table;
  for (const int64_t sequence : Packing(x.lod()->front()).order) {
    table.insert(table.end(), {sequence, lengths.data()[sequence]});
  }
  return reshape(integer_vector(table), {std::ssize(lengths), 2});
}

/// The lengths of the ranked sequences, in their first order.
Positions ranked_lengths(Op op) {
  const Positions table = read_integers(op.check, op.dense("RankTable"));
  Positions lengths(table.size() / 2);
  for (size_t i = 0; i < lengths.size(); ++i) {
    const int64_t length = table[2 * i + 1];
    op.check.value(table[2 * i] >= 0 && table[2 * i] < std::ssize(lengths) && length >= 0 &&
                       length <= INT32_MAX,
                   "RankTable is not what lod_rank_table gives");
    lengths.data()[table[2 * i]] = length;
  }
  return lengths;
}

Tensor longest(Op op) {
  const Positions lengths = op.is_rehearsal() ? Positions() : ranked_lengths(op);
  return count(lengths.empty() ? 0 : std::ranges::max(lengths));
}

void to_steps(OperatorContext& op) {
  const Tensor x = op.dense("X");
  if (op.is_rehearsal())
    return op.set_item("Out", 0, some_rows_of(x, std::max<size_t>(lod_level(x), 1) - 1));
  const Positions offsets = offsets_from(ranked_lengths(op));
  op.check.value(x.lod() && x.lod()->front() == offsets,
                 "its sequences are not those that were ranked");
  const Packing packing(offsets);
  op.set_list("Out", split_entries(take_entries(x, 1, packing.packed), packing.sizes));
}

Tensor from_steps(Op op) {
  const Tensors steps = op.list("X");
  if (op.is_rehearsal()) return some_rows_of(steps[0], lod_level(steps[0]) + 1);
  const Positions offsets = offsets_from(ranked_lengths(op));
  const Packing packing(offsets);
  op.check.value(std::ranges::equal(steps, packing.sizes, {},
                                    [](const Tensor& step) { return entry_count(step); }),
                 "each step must have an entry for each sequence that has not ended");
  const Tensor out = take_entries(concat_entries(op.check, steps), 0, packing.unpacked);
  Lod lod = out.lod() ? *out.lod() : Lod();
  lod.insert(lod.begin(), offsets);
  return with_lod(out, std::move(lod));
}

Tensor reorder(Op op) {
  const Tensor x = op.dense("X");
  if (op.is_rehearsal()) return stand_in(x.spec(), lod_level(x));
  const Positions lengths = ranked_lengths(op);
  op.check.value(entry_count(x) == std::ssize(lengths), "got ", entry_count(x), " entries for ",
                 lengths.size(), " sequences");
  return take_entries(x, 0, Packing(offsets_from(lengths)).order);
}

/// The entries of the sequences that reach step I.
Tensor shrink(Op op) {
  const Tensor x = op.dense("X");
  if (op.is_rehearsal()) return some_rows_of(x, lod_level(x));
  const int64_t alive = std::ranges::count_if(
      ranked_lengths(op), [step = position(op)](int64_t length) { return length > step; });
  op.check.value(alive <= entry_count(x), "got ", entry_count(x), " entries for ", alive,
                 " sequences");
  return alive == entry_count(x) ? x : split_entries(x, {alive, entry_count(x) - alive})[0];
}

}  // namespace

void register_lists() {
  constexpr LodRule kOwn = LodRule::Own;
  constexpr LodRule kNone = LodRule::None;
  register_operator({"write_to_array", "X I", "Out", "", write});
  register_operator(
      {"read_from_array", "X I", "Out", "",
       [](Op op) { return distinct(op.item("X", from_either_end(op, "X", position(op)))); }, kOwn});
  register_operator(
      {"lod_array_length", "X", "Out", "", [](Op op) { return count(op.list_size("X")); }, kNone});
  register_operator(
      {"tensor_array_to_tensor", "X", "Out OutIndex", "axis use_stack", join_items, kNone});
  register_operator({"lod_rank_table", "X", "Out", "level", rank_table, kNone});
  register_operator({"max_sequence_len", "RankTable", "Out", "", longest, kNone});
  register_operator({"lod_tensor_to_array", "X RankTable", "Out", "", to_steps});
  register_operator({"array_to_lod_tensor", "X RankTable", "Out", "", from_steps, kOwn});
  register_operator({"reorder_lod_tensor_by_rank", "X RankTable", "Out", "", reorder, kOwn});
  register_operator({"shrink_rnn_memory", "X RankTable I", "Out", "", shrink, kOwn});
  // What Paddle's operators of the names without "_array" do to lists. Without X, the list is
  // empty.
  register_operator({"assign_array", "X", "Out", "",
                     [](OperatorContext& op) { op.set_list("Out", items_of(op, "X")); }});
  register_operator({"slice_array", "Input StartsTensor EndsTensor StartsTensorList EndsTensorList",
                     "Out", "axes starts ends infer_flags decrease_axis allows_rank_0",
                     slice_list});
  register_operator(
      {"select_input_array", "IfFalse IfTrue Mask", "Out", "", [](OperatorContext& op) {
         op.set_list("Out", items_of(op, op.number("Mask") != 0 ? "IfTrue" : "IfFalse"));
       }});
  register_operator({"array_pop", "X", "Rest Out", "index", pop});
  register_operator({"assert", "Cond Data", "", "message", require_true});
  // Only Paddle's own branches and StaticRNN use these.
  register_operator({"select_input", "X Mask", "Out", "",
                     [](Op op) {
                       return op.chosen("X",
                                        op.is_rehearsal() ? 0 : integer_in(op, "Mask", "Mask", 0));
                     },
                     kOwn});
  register_operator({"pylayer", "X Input", "Out", "", [](Op op) {
                       return py_layer_result(
                           op.dense("X"), op.has_input("Input") ? op.inputs("Input") : Tensors());
                     }});
  register_operator(
      {"rnn_memory_helper", "X", "Out", "dtype", [](Op op) { return op.dense("X"); }});
}

}  // namespace umiak::operators
