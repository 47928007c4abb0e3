#include "umiak/kernels/cuda/indexing.h"
#include "umiak/kernels/cuda/locator.h"
#include "umiak/kernels/cuda/runs.h"

namespace umiak::cuda {
namespace {

/// Gives each thread one pack of one row of `table` [outer, indexed..., width], for each of
/// `count` slots or entries.
class Targets {
 public:
  struct Item {
    int64_t outer;
    int64_t number;
    int64_t pack;
  };

  Targets(const Array& table, int64_t count)
      : rows_(indexed(table.shape()), {indexed(table.strides())}),
        outer_stride_(table.stride(0)),
        step_(table.strides().back()),
        width_(table.shape().back()),
        packs_(divide_up(width_, kPack)),
        count_(count),
        size_(table.shape(0) * count * packs_.value()) {}

  int64_t size() const { return size_; }

  constexpr Item item(int64_t thread) const {
    const auto [row, pack] = packs_.divide(thread);
    const auto [outer, number] = count_.divide(row);
    return {outer, number, pack};
  }

  constexpr Stretch stretch(const Item& item, int64_t position) const {
    return {item.outer * outer_stride_ + rows_(position)[0] + item.pack * kPack * step_, step_,
            pack_size(item.pack, width_)};
  }

 private:
  Walk<1> rows_;
  int64_t outer_stride_;
  int64_t step_;
  int64_t width_;
  Divisor packs_;
  Divisor count_;
  int64_t size_;
};

template <class T>
void combine_runs(const Array& table, const Runs& runs, const Array& updates, Combine combine,
                  const T* factors = nullptr) {
  std::vector<Array> kept;
  const Array values = run_values<T>(updates, updates.shape());
  const RunTotals<T> totals(runs, values, {combine}, kept, factors);
  const Targets targets(table, runs.count);
  launch_runs(runs, table.shape(0), table.shape().back(),
              [=, target = Elements<T>(table)] UMIAK_DEVICE(const RunPack& run) {
                if (!runs.is_sound()) return;
                const Stretch at = targets.stretch({run.outer, 0, run.pack}, runs.rows[run.begin]);
                target.store(totals(target.load(at), run), at);
              });
}

/// The entries' slots are rows of `x`.
template <class T>
void send_as(const Array& x, const Locator& source, const Array* weights, const Locator& goal,
             int64_t count, const Array& target) {
  const bool is_weighted = weights != nullptr;
  const SortedSlots sorted =
      sort_entries(count, target.shape(0), x.shape(0), [=] UMIAK_DEVICE(int64_t edge) {
        const int64_t row = source(edge);
        return Offsets<2>{row == Locator::kNowhere ? row : goal(edge),
                          is_weighted ? edge : std::max<int64_t>(row, 0)};
      });
  const Runs runs = sorted.runs();
  const Array factors = fresh({is_weighted ? count : 0}, x.dtype());
  if (is_weighted) {
    launch(count, [=, from = pointer<T>(*weights), step = weights->stride(0),
                   to = pointer<T>(factors)] UMIAK_DEVICE(int64_t entry) {
      const int64_t edge = runs.slots[entry];
      to[entry] = from[edge * step];
      runs.slots.set(entry, std::max<int64_t>(source(edge), 0));
    });
  }
  const auto as_batch = [](const Array& of) { return of.broadcast_to(of.shape().insert(0, 1)); };
  combine_runs<T>(as_batch(target), runs, as_batch(x), Combine::Add, pointer<T>(factors));
}

/// Writes the update of the slot that `choose(number)` gives to the position that it gives.
template <class Word, class Choose>
void assign_chosen(const Array& table, const Array& updates, Choose choose) {
  const Targets targets(table, updates.shape(1));
  const Offsets<3> strides{updates.stride(0), updates.stride(1), updates.stride(2)};
  const Word* from = pointer<Word>(updates);
  Word* to = pointer<Word>(table);
  launch(targets.size(), [=] UMIAK_DEVICE(int64_t thread) {
    const Targets::Item item = targets.item(thread);
    const auto [slot, position] = choose(item.number);
    if (position == Locator::kNowhere) return;
    const Stretch at = targets.stretch(item, position);
    const int64_t source =
        item.outer * strides[0] + slot * strides[1] + item.pack * kPack * strides[2];
    store_pack(load_pack<Word>(from, {source, strides[2], at.count}), to, at);
  });
}

/// The last slot of each run.
struct LastOfRun {
  Runs runs;

  constexpr Offsets<2> operator()(int64_t entry) const {
    const bool is_last = entry + 1 == runs.count || runs.rows[entry + 1] != runs.rows[entry];
    return {runs.slots[entry], is_last && runs.is_sound() ? runs.rows[entry] : Locator::kNowhere};
  }
};

/// Every slot, unless an index was found to be bad.
struct EverySlot {
  Locator locate;
  const int32_t* is_unsound;

  UMIAK_DEVICE Offsets<2> operator()(int64_t slot) const {
    return {slot, *is_unsound != 0 ? Locator::kNowhere : locate(slot)};
  }
};

template <class Choose>
void assign(const Array& table, const Array& updates, const Choose& choose) {
  visit_size(table.item_size(), [&]<class Word>() { assign_chosen<Word>(table, updates, choose); });
}

}  // namespace

void send(const Array& x, const Selector& from, const Array* weights, const Selector& to,
          const Array& target) {
  const int64_t count = from.shape()[0];
  if (count == 0 || x.size() == 0 || target.size() == 0) {
    check_indices(x.shape(), from);
    return check_indices(target.shape(), to);
  }
  std::vector<Array> kept;
  const Locator source(x.shape(), from, kept);
  const Locator goal(target.shape(), to, kept);
  visit_real(x.dtype(), [&]<class T>() { send_as<T>(x, source, weights, goal, count, target); });
}

void scatter(const Array& target, const Selector& where, const Array& updates, Combine combine) {
  if (updates.size() == 0 || target.size() == 0) return check_indices(target.shape(), where);
  const Array table = kernels().reshape(target, around(target.shape(), where));
  const int64_t count = element_count(where.shape());
  const Array values = kernels().reshape(updates, {table.shape(0), count, table.shape().back()});
  std::vector<Array> kept;
  const Locator locate(target.shape(), where, kept);

  if (combine == Combine::Assign && (count == 1 || values.stride(1) == 0)) {
    // Slots that meet write the same, so their order does not matter.
    const Array flag = kernels().zeros({{}, DType::Int32}, here());
    check_indices(target.shape(), where, pointer<int32_t>(flag));
    assign(table, values, EverySlot{locate, pointer<int32_t>(flag)});
  } else {
    const SortedSlots sorted = sort_slots(count, element_count(indexed(table.shape())), locate);
    if (combine == Combine::Assign) {
      assign(table, values, LastOfRun{sorted.runs()});
    } else {
      visit_total(table.dtype(),
                  [&]<class T>() { combine_runs<T>(table, sorted.runs(), values, combine); });
    }
  }
  if (table.storage() != target.storage()) {
    kernels().copy(kernels().reshape(table, target.shape()), target);
  }
}

}  // namespace umiak::cuda
