// A branch or a loop hands on all that its Python code assigns, and little of that is read again.

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "umiak/formats/pir_writer/document.h"

namespace umiak::pir_writer {
namespace {

bool has_effect(const Op& op) {
  return op.name == "data" || op.name == "fetch" || (op.name == "assert" && op.guarded.empty());
}

/// A loop's operands and those of its yield begin with its condition.
size_t leading_operands(const Op& op) { return op.name == "while" ? 1 : 0; }

template <class Item>
void erase_at(std::vector<Item>& items, size_t position) {
  items.erase(items.begin() + static_cast<ptrdiff_t>(position));
}

class Liveness {
 public:
  /// A loop's body may need what an earlier turn yields, so the walk is repeated.
  explicit Liveness(const Region& program) {
    for (size_t before = SIZE_MAX; std::exchange(before, used_.size()) != used_.size();) {
      mark(program);
    }
  }

  void sweep(Region& region) const {
    std::erase_if(region.ops, [&](const Op& op) { return op.name != "yield" && !stays(op); });
    for (Op& op : region.ops) {
      for (size_t i = op.regions.empty() ? 0 : op.results.size(); i-- > 0;) {
        if (!is_handed_on(op, i)) drop_result(op, i);
      }
      for (Region& inner : op.regions) sweep(inner);
    }
  }

 private:
  bool is_used(const Value& value) const { return used_.contains(value.id); }

  bool stays(const Op& op) const {
    return std::ranges::any_of(op.results, [&](const Value& value) { return is_used(value); }) ||
           std::ranges::any_of(op.guarded, [&](ValueId id) { return used_.contains(id); }) ||
           has_effect(op) || writes_used_array(op) ||
           (op.name == "assign_out_" && used_.contains(op.operands[1]));
  }

  bool writes_used_array(const Op& op) const {
    const auto does = [&](const Op& inner) { return writes_used_array(inner); };
    return op.name == "array_write_" ? used_.contains(op.operands[0])
                                     : std::ranges::any_of(op.regions, [&](const Region& region) {
                                         return std::ranges::any_of(region.ops, does);
                                       });
  }

  bool is_handed_on(const Op& op, size_t which) const {
    return is_used(op.results[which]) ||
           (op.name == "while" && is_used(op.regions[0].arguments[which]));
  }

  void mark(const Region& region) {
    for (const Op& op : std::views::reverse(region.ops)) {
      if (!stays(op)) continue;
      if (op.regions.empty()) {
        used_.insert(op.operands.begin(), op.operands.end());
        continue;
      }
      mark_handed_on(op, op.operands, 1);
      for (const Region& inner : op.regions) {
        mark_handed_on(op, inner.ops.back().operands, leading_operands(op));
        mark(inner);
      }
    }
  }

  /// After the `leading` ones, each operand leads to one of the op's results.
  void mark_handed_on(const Op& op, const std::vector<ValueId>& operands, size_t leading) {
    for (size_t i = 0; i < operands.size(); ++i) {
      if (i < leading || is_handed_on(op, i - leading)) used_.insert(operands[i]);
    }
  }

  static void drop_result(Op& op, size_t which) {
    erase_at(op.results, which);
    for (Region& inner : op.regions) {
      erase_at(inner.ops.back().operands, which + leading_operands(op));
    }
    if (op.name != "while") return;
    erase_at(op.operands, which + 1);
    erase_at(op.regions[0].arguments, which);
  }

  std::unordered_set<ValueId> used_;
};

}  // namespace

void prune(Region& program) { Liveness(program).sweep(program); }

}  // namespace umiak::pir_writer
