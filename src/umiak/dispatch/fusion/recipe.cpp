#include "umiak/dispatch/fusion/recipe.h"

#include "umiak/core/subnormals.h"
#include "umiak/dispatch/fusion/gpu_region.h"
#include "umiak/dispatch/fusion/streams.h"
#include "umiak/dispatch/fusion/tiles.h"

namespace umiak {
namespace {

using Cost = Recipe::Cost;

/// A chain ends here, so that its tiles fit the cache and it keeps little memory alive.
constexpr int kMostOps = 16;
constexpr int64_t kMostHeldPerByte = 4;

/// A value that costs less to compute than to read is stored all the same after so many times.
constexpr int kMostRuns = 3;

thread_local std::vector<std::weak_ptr<Storage>> heavy_values;

/// The bytes behind an array that may be broadcast.
int64_t distinct_bytes(const Array& x) {
  int64_t bytes = x.item_size();
  for (int axis = 0; axis < x.rank(); ++axis) bytes *= x.stride(axis) == 0 ? 1 : x.shape(axis);
  return bytes;
}

/// Fills in what follows from the inputs.
void appraise(Recipe& recipe, std::span<const Array> inputs, const Array& result) {
  bool is_costly = recipe.work.how.is_costly;
  int64_t read_bytes = 0;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Array& input = inputs[i];
    if (recipe.work.is_table(i)) {
      // A narrow row costs a whole cache line.
      read_bytes +=
          input.byte_size() / input.shape(0) < int64_t{kAlignment} ? result.byte_size() : 0;
    } else if (const std::shared_ptr<Recipe> before = input.storage()->recipe()) {
      recipe.ops += before->ops;
      recipe.held.operands += before->held.operands;
      recipe.held.tables += before->held.tables;
      read_bytes += before->cost == Cost::Less ? 0 : distinct_bytes(input);
      is_costly |=
          before->cost == Cost::More && input.size() == result.size() && !input.repeats_elements();
    } else {
      read_bytes += distinct_bytes(input);
    }
  }
  if (2 * read_bytes <= result.byte_size()) recipe.cost = Cost::Less;
  if (is_costly) recipe.cost = Cost::More;
}

}  // namespace

std::vector<Array> Recipe::read_inputs() const {
  std::vector<Array> arrays;
  arrays.reserve(inputs.size());
  for (const Input& input : inputs) arrays.emplace_back(input.snapshot.read()).attach();
  return arrays;
}

bool Recipe::is_worth_storing(bool has_other_users, bool is_input) const {
  if (!has_other_users && !is_input) return false;
  if (cost == Cost::Less) return runs >= kMostRuns;
  return has_other_users || runs > 0 || cost == Cost::More;
}

void run_fused(const Work& work, std::vector<Array> inputs, const Array& out) {
  (out.place().is_gpu() ? run_compiled : run_in_tiles)(work, std::move(inputs), out);
}

void run_alone(const Work& work, std::vector<Array> inputs, const Array& out) {
  for (Array& input : inputs) input = evaluated(std::move(input));
  const Stopwatch timing(Event::Kind::Fused,
                         Stopwatch::is_on() ? "deferred(" + std::string(work.op) + ")" : "");
  work.kernel(backend_for(out.place()), inputs, out);
}

Array defer(Work work, std::vector<Array> inputs, const Spec& result, Footprint held) {
  const auto recipe = std::make_shared<Recipe>();
  recipe->work = std::move(work);
  recipe->spec = result;
  recipe->held = held;
  recipe->flushes_subnormals = FlushSubnormals::is_on();
  const auto size = static_cast<size_t>(Array(result).byte_size());
  Array out(std::make_shared<Storage>(recipe, size, inputs[0].place()), nullptr, result,
            contiguous_strides(result.shape));
  appraise(*recipe, inputs, out);
  for (Array& input : inputs) recipe->inputs.emplace_back(std::move(input), out.storage());

  const auto [operands, tables] = recipe->held;
  const bool is_heavy = operands + tables > out.byte_size();
  // A mask counts as the floats that it comes from.
  const int64_t bytes = out.size() * std::max(out.item_size(), item_size(DType::Float32));
  if (recipe->ops >= kMostOps || operands > kMostHeldPerByte * bytes ||
      (is_heavy && !FusionGuard::is_on()) ||
      (out.place().is_gpu() && !note_gpu_value(out.storage()))) {
    return evaluated(std::move(out));
  }
  if (is_heavy) {
    if (heavy_values.size() == heavy_values.capacity()) {
      std::erase_if(heavy_values, [](const auto& value) { return value.expired(); });
    }
    heavy_values.push_back(out.storage());
  }
  return out;
}

// The latest first, which computes those behind it in the same pass.
void compute_heavy_values() {
  for (; !heavy_values.empty(); heavy_values.pop_back()) {
    if (const std::shared_ptr<Storage> value = heavy_values.back().lock()) compute(*value);
  }
}

void compute(Storage& storage) {
  const std::shared_ptr<Recipe> recipe = storage.recipe();
  if (recipe == nullptr) return;
  const FlushSubnormals flush(recipe->flushes_subnormals);
  const Array out(recipe->spec, storage.place());
  run_fused(recipe->work, recipe->read_inputs(), out);
  storage.fulfil(*out.storage());
}

void compute_readers(Storage& storage) {
  for (const std::shared_ptr<Storage>& reader : Snapshot::readers_of(storage)) {
    const std::shared_ptr<Recipe> recipe = reader->recipe();
    if (recipe == nullptr) continue;
    const auto is_large = [&](const Array& input) {
      return input.storage().get() == &storage &&
             2 * input.size() > element_count(recipe->spec.shape);
    };
    if (std::ranges::any_of(recipe->read_inputs(), is_large)) compute(*reader);
  }
}

Array evaluated(Array x) {
  if (x.is_deferred()) compute(*x.storage());
  x.attach();
  return x;
}

}  // namespace umiak
