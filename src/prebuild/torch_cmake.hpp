// Where PyTorch's CMake finds CUDA and cuDNN, by FindCUDA.cmake and FindCUDNN.cmake of torch 2.
// It knows far fewer places than a repair does: not CUDNN_PATH, nor the installers' folders.
#pragma once

#include "base/paths.hpp"

namespace wheelrepair::torch_cmake {

struct Found {
  Path folder;
  std::string through;  ///< The variable that led there.
};

/// The root of the toolkit whose headers and libraries it takes.
std::optional<Found> find_toolkit(const Environment& environment);
/// The root of the toolkit whose nvcc it runs. It stops if the two differ.
std::optional<Found> find_compiler(const Environment& environment);
bool has_compiler(const Path& root);

/// The folder of cudnn.h, and that of cudnn.lib.
std::optional<Found> find_cudnn_headers(const Environment& environment, const Path& toolkit);
std::optional<Found> find_cudnn_library(const Environment& environment, const Path& toolkit);

/// The folders of one cuDNN. An archive has `bin`, `include` and `lib/x64`; the installer has
/// `bin/12.9`, `include/12.9` and `lib/12.9/x64`.
struct CudnnFolders {
  Path root;
  std::optional<Path> dlls;
  std::optional<Path> headers;
  std::optional<Path> library;
};

/// `folder` is any one of the three.
CudnnFolders cudnn_around(const Path& folder);

struct Variable {
  std::string name;
  std::string value;
  bool is_prepended = false;  ///< To the list that it holds.
};

/// What to set so that it finds these. `cudnn` may be null.
std::vector<Variable> variables_for(Environment environment, const Path& toolkit,
                                    const CudnnFolders* cudnn);

}  // namespace wheelrepair::torch_cmake
