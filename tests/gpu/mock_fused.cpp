// Fused kernels on the mock GPU. It interprets a program, by the functions that its source would
// call. Two variables bring the source itself in:
//
//   UMIAK_MOCK_NVRTC   Architectures, such as "80 90", for which NVRTC must compile it.
//   UMIAK_MOCK_CXX     A command that compiles it for the host, where it then runs.

#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "umiak/kernels/cuda/fused/module.h"
#include "umiak/kernels/cuda/fused/nvrtc.h"
#include "umiak/kernels/cuda/holders.h"

namespace umiak::cuda::fused {
namespace {

using Kind = Term::Kind;
using Body = std::function<void(const Arguments&, int64_t item, Team)>;

/// A term's lanes, of whatever type. Each is in a word of its own.
using Value = Lanes<uint64_t, kPack>;

template <class T, int kWidth = kPack>
Lanes<T, kWidth> typed(const Value& value) {
  Lanes<T, kWidth> lanes;
  for (int k = 0; k < kWidth; ++k) memcpy(&lanes.values[k], &value.values[k], sizeof(T));
  return lanes;
}

template <class T, int kWidth>
Value untyped(const Lanes<T, kWidth>& lanes) {
  Value value{};
  for (int k = 0; k < kWidth; ++k) memcpy(&value.values[k], &lanes.values[k], sizeof(T));
  return value;
}

template <class Visitor>
Value with_type(DType dtype, const Visitor& visitor) {
  return visit_dtype(dtype, [&]<class T>() {
    if constexpr (ComplexElement<T>) {
      return Value{};
    } else {
      return visitor.template operator()<T>();
    }
  });
}

Value converted(const Value& x, DType from, DType to) {
  return with_type(from, [&]<class From>() {
    return with_type(to, [&]<class To>() { return untyped(cast<To>(typed<From>(x))); });
  });
}

template <auto kOp, class T>
Value computed(const Value& x, const Value& y) {
  if constexpr (!applies<kOp, T>()) {
    std::abort();
  } else if constexpr (std::is_same_v<decltype(kOp), UnaryOp>) {
    return untyped(compute<kOp>(typed<T>(x)));
  } else {
    return untyped(compute<kOp>(typed<T>(x), typed<T>(y)));
  }
}

template <class Op, size_t... kOps>
Value computed(const Term& term, const Value& x, const Value& y, std::index_sequence<kOps...>) {
  return with_type(term.dtype, [&]<class T>() {
    if constexpr (sizeof(T) < 4 && !std::is_same_v<T, bool>) {
      return Value{};
    } else {
      static constexpr std::array kEach{&computed<static_cast<Op>(kOps), T>...};
      return kEach[term.op](x, y);
    }
  });
}

template <int kWidth>
Value accessed(const Term& term, const Position<kWidth>& at, const Value& x, const Value& y) {
  return with_type(term.dtype, [&]<class T>() {
    const Access access = term.access;
    if (term.kind == Kind::Number) return untyped(at.template number<T>(access));
    if (term.kind == Kind::Load) return untyped(at.template load<T>(access));
    if (term.kind == Kind::Lookup) {
      return untyped(at.template look_up<T>(access, typed<int64_t, kWidth>(x)));
    }
    const auto first = typed<T, kWidth>(x);
    if constexpr (std::is_floating_point_v<T>) {
      const Curve::Form form{term.op};
      if (term.kind == Kind::Curve) return untyped(at.trace(access, form, first));
      if (term.kind == Kind::CurveSlope) {
        return untyped(at.trace(access, form, first, typed<T, kWidth>(y)));
      }
    }
    return (at.store(access, first), Value{});
  });
}

/// Returns the last term.
template <int kWidth>
Value interpret(const std::vector<Term>& terms, const Position<kWidth>& at) {
  std::array<Value, UINT8_MAX + 1> values;
  values[0] = {};
  for (size_t i = 0; i < terms.size(); ++i) {
    const Term& term = terms[i];
    const auto [x, y, z] = term.operands;
    if (term.kind == Kind::Cast) {
      values[i] = converted(values[x], terms[x].dtype, term.dtype);
    } else if (term.kind == Kind::Unary) {
      values[i] = computed<UnaryOp>(term, values[x], values[y], AllOps<UnaryOp>());
    } else if (term.kind == Kind::Binary) {
      values[i] = computed<BinaryOp>(term, values[x], values[y], AllOps<BinaryOp>());
    } else if (term.kind == Kind::Where) {
      values[i] = where(typed<bool>(values[x]), values[y], values[z]);
    } else {
      values[i] = accessed(term, at, values[x], values[y]);
    }
  }
  return values[terms.size() - 1];
}

template <int kWidth, class T>
void interpret_sum(const Program& program, const Arguments& given, int64_t item, Team team) {
  const auto sums = add_up(given, item, team, [&](int64_t pack) {
    return typed<T, kWidth>(interpret<kWidth>(program.terms, {given, pack}));
  });
  if (team.lane != 0) return;
  const auto& [dtype, access, is_across] = *program.total;
  const Term store{Kind::Store, dtype, {}, 0, access};
  const Value result =
      converted(is_across ? untyped(sums) : untyped(add_lanes(sums)), dtype_of<T>(), dtype);
  is_across ? accessed<kWidth>(store, {given, item}, result, {})
            : accessed<1>(store, {given, item}, result, {});
}

template <int kWidth>
Body interpreter_of(const Program& program) {
  return [program](const Arguments& given, int64_t item, Team team) {
    if (!program.total) return static_cast<void>(interpret<kWidth>(program.terms, {given, item}));
    const DType dtype = program.terms.back().dtype;
    (dtype == DType::Float32   ? interpret_sum<kWidth, float>
     : dtype == DType::Float64 ? interpret_sum<kWidth, double>
                               : interpret_sum<kWidth, int64_t>)(program, given, item, team);
  };
}

/// Empty if the command fails.
Body compiled_by(const std::string& command, const Program& program) {
  std::string folder = std::filesystem::temp_directory_path() / "umiak-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) return {};
  std::ofstream(folder + "/fused.cpp") << source_of(program);
  const bool is_built =
      std::system(("cd '" + folder + "' && " + command + " fused.cpp -o fused.so").c_str()) == 0;
  void* library = is_built ? dlopen((folder + "/fused.so").c_str(), RTLD_NOW) : nullptr;
  std::filesystem::remove_all(folder);
  if (library == nullptr) return {};
  return reinterpret_cast<decltype(&umiak_fused_body)>(dlsym(library, "umiak_fused_body"));
}

class HostModule final : public Module {
 public:
  HostModule(Body body, Program program) : body_(std::move(body)), program_(std::move(program)) {}

  void launch(const Arguments& given) const override {
    require_aligned_packs(given);
    launch_teams(given.items, 1 << given.team_bits,
                 [given, body = body_](int64_t item, Team team) { body(given, item, team); });
  }

 private:
  /// A GPU would fault where the host does not.
  void require_aligned_packs(const Arguments& given) const {
    for (const auto& [kind, dtype, operands, op, at] : program_.terms) {
      if (program_.width == 1 || at.rank == 0 || at.repeats) continue;
      uint64_t steps = kind == Kind::Lookup ? given.numbers[at.number + 1] : 0;
      for (int axis = 1; axis < at.rank; ++axis) steps |= given.axes[at.axis + axis].stride;
      const uint64_t bytes =
          steps * item_size(dtype) | reinterpret_cast<uintptr_t>(given.arrays[at.array]);
      Check{"gpu"}.value(bytes % std::min<int64_t>(kPack * item_size(dtype), 16) == 0,
                         "misaligned address");
    }
  }

  Body body_;
  Program program_;
};

}  // namespace

bool has_compiler() { return std::getenv("UMIAK_MOCK_NVRTC") == nullptr || has_nvrtc(); }

std::shared_ptr<const Module> build(const Program& program) {
  const char* architectures = std::getenv("UMIAK_MOCK_NVRTC");
  std::istringstream listed(architectures != nullptr ? architectures : "");
  for (int architecture = 0; listed >> architecture;) {
    const std::string cubin = cubin_of(source_of(program), architecture);
    if (cubin.empty()) return nullptr;
    Check{"gpu"}.value(cubin.starts_with("\177ELF") && cubin.find("umiak_fused") != cubin.npos,
                       "the driver was given something that is not a kernel");
  }
  const char* command = std::getenv("UMIAK_MOCK_CXX");
  Body body = command != nullptr   ? compiled_by(command, program)
              : program.width == 1 ? interpreter_of<1>(program)
                                   : interpreter_of<kPack>(program);
  return body ? std::make_shared<HostModule>(std::move(body), program) : nullptr;
}

}  // namespace umiak::cuda::fused
