#pragma once

#include "ocl4dnn/runtime/plan.hpp"

#include <filesystem>
#include <map>

namespace ocl4dnn {

/// The fastest kernel for each problem that was tuned.
using TuningResults = std::map<std::string, std::string>;

/// One file per device and driver. Empty when no folder is set and the user has no home.
std::filesystem::path tuningFile(const Device& device, const Settings& settings);

/// A missing file gives no results. So does a damaged or stale one, with `fault` saying what is wrong.
TuningResults readTuning(const std::filesystem::path& file, const Device& device, std::string& fault);

/// Adds to what the file holds. Other processes may read or add at the same time.
void addTuning(const Device& device, const Settings& settings, const TuningResults& results);

/// Chooses the stored kernel where there is one that is still offered, else the best estimate.
/// The file is read once, and a fault in it is logged once.
Plan::Chooser tunedChooser(const Device& device, const Settings& settings);

} // namespace ocl4dnn
