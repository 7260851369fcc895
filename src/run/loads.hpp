// Whose each loaded file is, and which of them the wheels used.
//
// In a conda environment, one process may hold NumPy's MKL and the wheel's. So a file's place alone
// proves nothing: it counts only if the wheel loaded it, or links to it and found it loaded.
#pragma once

#include "base/diagnostic.hpp"
#include "graph/graph.hpp"
#include "run/interpreter.hpp"
#include "run/temporary_prefix.hpp"

namespace wheelrepair {

using WheelsUnderTest = std::vector<const Graph*>;

/// One of Windows' DLLs that no Python needs. The runner loads it from `_ctypes`, so whatever else
/// is on that stack is a hook.
constexpr std::string_view kKnownLoad = "normaliz.dll";

/// Where the wheels ran.
struct Testbed {
  WheelsUnderTest wheels;
  const TemporaryPrefix& prefix;
  Interpreter python;
  std::set<std::string> declared_files;  ///< From files_of_requirements.

  [[nodiscard]] const Catalog& catalog() const { return *wheels.front()->catalog; }
};

enum class Owner : std::uint8_t {
  wheel,
  system,
  interpreter,
  driver,
  dependency,
  excluded,
  outside
};

std::string_view to_string(Owner owner);

/// What a binary's tables, or the catalog, say that it may load.
struct Want {
  std::string name;
  EdgeKind kind = EdgeKind::import;
};

/// One for each of `Watched::images`.
struct LoadedFile : Watched::Image {
  std::string name;
  std::string member;  ///< Empty unless it is from a wheel.
  Owner owner = Owner::outside;
  std::vector<Want> wants;

  std::optional<ImageId> wanted_by;
  std::string wanted_by_python;        ///< The wheel's file that opened it with ctypes.
  EdgeKind kind = EdgeKind::observed;  ///< `observed` if it was opened by a name in no table.
  bool is_for_wheel = false;
  bool is_decoy = false;
  std::string stands_in_for;  ///< The copy that the wheel would use on a machine without this one.

  [[nodiscard]] const std::string& label() const { return member.empty() ? name : member; }
};

struct LoadedFiles : std::vector<LoadedFile> {
  bool has_true_callers = false;  ///< The known load was traced to the file that made it.

  /// From the first of the wheel's files that led to it.
  [[nodiscard]] Strings chain(ImageId id) const;
  /// Empty if unknown.
  [[nodiscard]] std::string wanted_by(ImageId id) const;
  /// The file that the loader gave `from` for this name, if any.
  [[nodiscard]] std::optional<ImageId> find(std::string_view name, ImageId from) const;
};

/// A DLL that the wheel's Python code asked ctypes for.
struct PythonRequest {
  ImageId process = 0;
  std::string source;  ///< From site-packages on.
  Path dll;
};

std::vector<PythonRequest> python_requests(const Testbed& testbed, const Watched& run);
LoadedFiles attribute_loads(const Testbed& testbed, const Watched& run);

/// What the wheels used that a user's machine need not have.
void check_outside_dlls(const Testbed& testbed, const LoadedFiles& files, Diagnostics& findings);
/// Why the script failed, crashed or hung. This may load DLLs again, one by one.
void explain_run(const Testbed& testbed, const Watched& run, const LoadedFiles& files,
                 std::chrono::milliseconds time_limit, Diagnostics& findings);

}  // namespace wheelrepair
