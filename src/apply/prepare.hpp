// Turns a project's new and edited members into hashed bytes, ready for a wheel or a folder.
#pragma once

#include "resolve/disk.hpp"
#include "site/project.hpp"

namespace wheelrepair {

/// With `sha256` and `prepared` for each of those, and the hashes in its origin. Patched files are
/// audited. A wheel's large deflated member keeps its stream, but for the changed blocks, which get
/// `compression_level`. Its other deflated members wait in a file in `scratch_folder` that vanishes
/// with the result.
ProjectPtr prepare(const ProjectPtr& project, Disk& disk, const Workers& workers,
                   const Path& scratch_folder, int compression_level = 0);

/// Writes the member, with any edit.
void unpack(const Member& member, const File& file);

/// Throws Error if a file that the project was planned from has changed since.
void require_sources_unchanged(const Project& project);

}  // namespace wheelrepair
