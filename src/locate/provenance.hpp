// Whose a DLL on this machine is, and under which licence.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "locate/locations.hpp"

namespace wheelrepair {

struct Provenance {
  std::string package;  ///< conda's name for it, else the catalog's, else empty.
  std::string package_version;
  bool from_conda = false;
  std::string license;
  std::map<std::string, Path> license_files;  ///< By relative name.
};

class ProvenanceFinder {
 public:
  /// `family` may be null.
  Provenance find(const Path& dll, const SearchFolder& folder, const Family* family);

 private:
  struct CondaPackage {
    Provenance provenance;  ///< Without its licence files.
    Path unpacked;          ///< In conda's cache, where those are. Empty if unknown.
  };

  using OwnerOfFile = std::map<std::string, CondaPackage>;

  const OwnerOfFile& conda_owners(const Path& prefix);
  /// The licence texts there. A folder may hold thousands of DLLs, so it is read once.
  const std::vector<Path>& licenses_in(const Path& folder);
  const std::map<std::string, Path>& licenses_of(const CondaPackage& package);

  std::map<Path, OwnerOfFile> prefixes_;
  std::map<Path, std::vector<Path>> licenses_;
  std::map<Path, std::map<std::string, Path>> conda_licenses_;
};

}  // namespace wheelrepair
