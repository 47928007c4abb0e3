#include "umiak/formats/spellings.h"

namespace umiak {
namespace {

/// An operator's type, and then the slots that have another name in the other spelling.
struct Spellings {
  Names own;
  Names older;
};

OperatorDescription respelled(OperatorDescription op, Names Spellings::* from,
                              Names Spellings::* to) {
  static const std::vector<Spellings> kTable{
      {"bce_loss Input", "bce_loss X"},
      {"complex Real Imag", "complex X Y"},
      {"nll_loss Input TotalWeight", "nll_loss X Total_weight"},
      {"send_u_recv SrcIndex DstIndex DstCount out_size",
       "graph_send_recv Src_index Dst_index Dst_count Out_size"},
      {"send_ue_recv SrcIndex DstIndex DstCount out_size",
       "graph_send_ue_recv Src_index Dst_index Dst_count Out_size"},
      {"send_uv X Y SrcIndex DstIndex Out", "graph_send_uv x y src_index dst_index out"}};
  for (const Spellings& entry : kTable) {
    const std::vector<std::string_view>& before = (entry.*from).list();
    const std::vector<std::string_view>& after = (entry.*to).list();
    if (op.type != before[0]) continue;
    op.type = after[0];
    for (size_t i = 1; i < before.size(); ++i) {
      for (Slots<std::string>* slots : {&op.inputs, &op.outputs}) {
        if (auto slot = slots->extract(std::string(before[i])))
          (*slots)[std::string(after[i])] = std::move(slot.mapped());
      }
    }
    break;
  }
  return op;
}

}  // namespace

OperatorDescription with_own_names(OperatorDescription op) {
  return respelled(std::move(op), &Spellings::older, &Spellings::own);
}

OperatorDescription with_older_names(OperatorDescription op) {
  return respelled(std::move(op), &Spellings::own, &Spellings::older);
}

}  // namespace umiak
