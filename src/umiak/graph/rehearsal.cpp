#include "umiak/graph/rehearsal.h"

#include "umiak/dispatch/mode.h"

namespace umiak {
namespace {

std::shared_ptr<Cell> cell_like(const Variable& variable) {
  auto cell = std::make_shared<Cell>();
  if (variable.has_spec) cell->write(stand_in(variable.spec, variable.lod_level));
  if (!variable.is_list()) return cell;
  auto list = std::make_shared<Cell>();
  list->require({"Program"}, Cell::Kind::List);
  if (variable.has_spec) list->items().push_back(cell);
  return list;
}

}  // namespace

Tensor stand_in(const Spec& spec, size_t lod_level) {
  Tensor symbol = mode().recorder->record({"stand_in"}, {}, {&spec, 1})[0];
  if (lod_level > 0) symbol.set_lod(std::make_shared<const Lod>(lod_level));
  return symbol;
}

void infer_outputs(Program& program, const Operation& operation) {
  const std::shared_ptr<Program> scratch = Program::create();
  const ModeGuard rehearsing({.grad_enabled = false, .recorder = scratch.get()});
  std::map<VariableId, std::shared_ptr<Cell>> cells;
  const auto bind = [&](const Slots<VariableId>& slots) {
    Slots<BoundVariable> bound;
    for (const auto& [slot, ids] : slots) {
      for (const VariableId id : ids) {
        if (!cells.contains(id)) cells[id] = cell_like(program.variable(id));
        bound[slot].push_back({program.variable(id).name, cells[id]});
      }
    }
    return bound;
  };
  const Slots<BoundVariable> outputs = bind(operation.outputs);
  rehearse_operator(*std::get<Operation::Named>(operation.action), bind(operation.inputs), outputs,
                    operation.attributes);
  for (const auto& [id, cell] : cells) {
    if (program.variable(id).has_spec || !cell->is_initialized()) continue;
    const Tensor& value = (cell->items().empty() ? cell : cell->items()[0])->values();
    program.describe(id, value.spec(), lod_level(value));
  }
}

}  // namespace umiak
