#include "umiak/kernels/cuda/fused/program.h"

#include <sstream>

namespace umiak::cuda::fused {
namespace {

std::string_view type_of(DType dtype) {
  constexpr std::array<std::string_view, 10> kNames{"bool",    "uint8_t", "int8_t",  "int16_t",
                                                    "int32_t", "int64_t", "Float16", "BFloat16",
                                                    "float",   "double"};
  return kNames.at(static_cast<size_t>(dtype));
}

std::ostream& operator<<(std::ostream& text, const Access& at) {
  return text << '{' << int{at.array} << ", " << int{at.axis} << ", " << int{at.rank} << ", "
              << int{at.number} << ", " << std::boolalpha << at.repeats << '}';
}

std::string call_for(const Term& term) {
  const auto call = [&](int operands, const auto&... start) {
    std::ostringstream text;
    (text << ... << start);
    for (int i = 0; i < operands; ++i) text << (i > 0 ? ", v" : "v") << int{term.operands[i]};
    return text.str() + ")";
  };
  const std::string_view type = type_of(term.dtype);
  const int op = term.op;
  using enum Term::Kind;
  // clang-format off
  switch (term.kind) {
    case Number: return call(0, "at.number<", type, ">(", term.access);
    case Load: return call(0, "at.load<", type, ">(", term.access);
    case Lookup: return call(1, "at.look_up<", type, ">(", term.access, ", ");
    case Cast: return call(1, "cast<", type, ">(");
    case Unary: return call(1, "compute<UnaryOp{", op, "}>(");
    case Binary: return call(2, "compute<BinaryOp{", op, "}>(");
    case Where: return call(3, "where(");
    case Curve: return call(1, "at.trace(", term.access, ", Curve::Form{", op, "}, ");
    case CurveSlope: return call(2, "at.trace(", term.access, ", Curve::Form{", op, "}, ");
    case Store: break;
  }
  // clang-format on
  return call(1, "at.store(", term.access, ", ");
}

}  // namespace

std::string source_of(const Program& program) {
  const auto& [width, terms, total] = program;
  std::ostringstream text;
  text << "#include \"umiak/kernels/cuda/fused/terms.h\"\n"
       << "namespace umiak::cuda::fused {\n"
       << "static_assert(sizeof(Arguments) == " << sizeof(Arguments) << ");\n"
       << "UMIAK_DEVICE void umiak_fused_body(const Arguments& given, int64_t item, Team team) {\n"
       << "  const auto terms = [&](int64_t pack) {\n"
       << "    const Position<" << width << "> at{given, pack};\n";
  for (size_t i = 0; i < terms.size(); ++i) {
    text << "    ";
    if (terms[i].kind != Term::Kind::Store) text << "const auto v" << i << " = ";
    text << call_for(terms[i]) << ";\n";
  }
  if (total) {
    text << "    return v" << terms.size() - 1 << ";\n  };\n"
         << "  const auto sums = " << (total->is_across ? "" : "add_lanes")
         << "(add_up(given, item, team, terms));\n"
         << "  const Position<" << (total->is_across ? width : 1) << "> at{given, item};\n"
         << "  if (team.lane == 0) at.store(" << total->access << ", cast<" << type_of(total->dtype)
         << ">(sums));\n";
  } else {
    text << "  };\n  terms(item);\n";
  }
  return text.str() + "}\n}\n";
}

}  // namespace umiak::cuda::fused
