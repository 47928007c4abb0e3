#include "umiak/kernels/cuda/indexing.h"
#include "umiak/kernels/cuda/locator.h"
#include "umiak/kernels/cuda/walk.h"

namespace umiak::cuda {
namespace {

struct alignas(16) WidestWord {
  uint64_t low;
  uint64_t high;
};

/// The widest word in which the rows of `table` [outer, indexed..., width] can be moved to `out`.
int64_t word_size(const Array& table, const Array& out) {
  const int last = table.rank() - 1;
  if (table.stride(last) != 1) return table.item_size();
  int64_t elements = table.shape(last);
  for (int axis = 0; axis < last; ++axis)
    elements |= table.shape(axis) > 1 ? table.stride(axis) : 0;
  const auto bytes = static_cast<uintptr_t>(elements * table.item_size()) | sizeof(WidestWord) |
                     reinterpret_cast<uintptr_t>(table.data()) |
                     reinterpret_cast<uintptr_t>(out.data());
  return int64_t{1} << std::countr_zero(bytes);
}

/// A thread moves a few words of the result, and a slot that is nowhere gets zeros.
template <class Word>
void gather_words(const Array& table, const Locator& locate, int64_t slot_count, const Array& out) {
  constexpr int64_t kWord = sizeof(Word);
  constexpr int64_t kBatch = int64_t{kBlock} * kReadAhead;
  const auto in_words = [&](int64_t elements) { return elements * table.item_size() / kWord; };
  Dims strides = table.strides();
  for (int64_t& stride : strides) stride = in_words(stride);
  const Walk<1> rows(indexed(table.shape()), {indexed(strides)});
  const int64_t outer_stride = strides[0];
  const int64_t step = kWord > table.item_size() ? 1 : strides.back();
  const Divisor width(in_words(table.shape().back()));
  const Divisor slots(slot_count);
  const int64_t size = in_words(out.size());
  const Word* from = pointer<Word>(table);
  Word* to = pointer<Word>(out);

  launch_teams(divide_up(size, kBatch), kBlock, [=] UMIAK_DEVICE(int64_t batch, Team team) {
    const auto read = [&](int64_t word) {
      const auto [row, column] = width.divide(word);
      const auto [outer, slot] = slots.divide(row);
      const int64_t position = locate(slot);
      if (position == Locator::kNowhere) return Word{};
      return from[outer * outer_stride + rows(position)[0] + column * step];
    };
    pipe(batch * kBatch + team.lane, team.size, std::min((batch + 1) * kBatch, size), read,
         [&](int64_t word, Word value) { to[word] = value; });
  });
}

}  // namespace

void gather(const Array& x, const Selector& where, const Array& out) {
  if (out.size() == 0) return check_indices(x.shape(), where);
  std::vector<Array> kept;
  const Locator locate(x.shape(), where, kept);
  const Array table = kernels().reshape(x, around(x.shape(), where));
  constexpr std::array kByWord{gather_words<uint8_t>, gather_words<uint16_t>,
                               gather_words<uint32_t>, gather_words<uint64_t>,
                               gather_words<WidestWord>};
  kByWord[std::countr_zero(static_cast<uint64_t>(word_size(table, out)))](
      table, locate, element_count(where.shape()), out);
}

}  // namespace umiak::cuda
