// `--sign`: has the builder's own tool sign a project's binaries.
#pragma once

#include "plan/plan.hpp"
#include "run/temporary_prefix.hpp"

namespace wheelrepair {

/// The signed files wait in a temporary folder for as long as this lives.
class Signer {
 public:
  /// Throws Error if the command names no program.
  Signer(Strings command, const Environment& environment, Disk& disk, unsigned jobs);

  /// The project of the graph, which must be prepared, with each binary signed that has no good
  /// signature and may be changed. The same if there is none. Throws Error if the tool fails, or
  /// does anything else to a file.
  [[nodiscard]] ProjectPtr sign(const Graph& graph, const PlanSettings& settings, Notes& notes);
  [[nodiscard]] const Path& folder() const { return folder_.root(); }

 private:
  struct Copy {
    std::string label;
    Path path;
    std::string digest;  ///< Apart from any signature.
    BinaryFile result;
  };

  [[nodiscard]] BinaryFiles choose(const Graph& graph, const PlanSettings& settings,
                                   Diagnostics& warnings) const;
  void run_tool(std::span<Copy* const> batch) const;
  void read_back(Copy& copy) const;
  [[nodiscard]] MemberPtr with_signature(const BinaryFile& file, const Copy& copy) const;

  Strings command_;
  const Environment& environment_;
  Disk& disk_;
  unsigned jobs_;
  Path program_;
  TemporaryPrefix folder_;
  std::map<std::string, Copy> copies_;  ///< By the hash before signing, so each is signed once.
};

}  // namespace wheelrepair
