#include "layers/adapters/adapters.hpp"
#include "plugin/registry.hpp"
#include "test/support/nets.hpp"

#include <fstream>
#include <regex>
#include <set>

namespace ocl4dnn::test {
namespace {

/// The names in the first column of a page's tables, and whether each stands under "On the host".
std::map<std::string, bool> documentedTypes(const std::string& path) {
    std::ifstream page(sourceFile(path));
    std::map<std::string, bool> types;
    bool onHost = false;
    const std::regex name("`(\\w+)`");
    for (std::string line; std::getline(page, line);) {
        if (line.rfind("## ", 0) == 0)
            onHost = line == "## On the host";
        const std::string column = line.rfind("| `", 0) == 0 ? line.substr(0, line.find('|', 1)) : "";
        for (std::sregex_iterator match(column.begin(), column.end(), name); match != std::sregex_iterator(); ++match)
            types[(*match)[1]] = onHost;
    }
    return types;
}

} // namespace

TEST(Registry, TheDocsListEveryType) {
    std::map<std::string, bool> documented = documentedTypes("docs/layers.md");
    if (OCL4DNN_OPENCV_5)
        documented.merge(documentedTypes("docs/opencv5.md"));
    for (const Registration& row : registrations()) {
        const auto entry = documented.extract(row.type);
        ASSERT_FALSE(entry.empty()) << row.type;
        const bool hasNoKernel = row.adapter == &adapters::hostOnly || row.adapter == &adapters::accum ||
                                 row.adapter == &adapters::random || row.adapter == &adapters::boxSelection;
        if (hasNoKernel || !OCL4DNN_OPENCV_5) {
            EXPECT_EQ(entry.mapped(), hasNoKernel) << row.type;
        }
    }
    EXPECT_EQ(documented, (std::map<std::string, bool>()));
}

} // namespace ocl4dnn::test
