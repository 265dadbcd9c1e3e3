#pragma once

#include "layers/opencv5/stage.hpp"

#include <list>

namespace ocl4dnn {

/// Runs a model in one OpenCL context, as stages with the steps that stay on the host between them.
class Interpreter {
public:
    explicit Interpreter(const Model& model);

    bool isInCurrentContext() const;
    /// `wanted` holds the tensors that forward() returns.
    void configure(const Settings& settings, const std::vector<int>& wanted);
    void forward(const std::vector<cv::Mat>& inputs, std::vector<cv::Mat>& outputs);
    /// Each once, in the order in which they first ran.
    const std::vector<std::shared_ptr<Stage>>& lastStages() const { return lastStages_; }

private:
    void run(const Body& body);
    std::vector<cv::Mat> call(const Body& body, const std::vector<cv::Mat>& inputs);
    std::shared_ptr<Stage> stageAt(const Body& body, size_t first);
    void launch(Stage& stage, const Step& first);
    void runOnHost(const Step& step, const std::string& reason);

    cv::ocl::Context openCLContext_ = cv::ocl::Context::getDefault();
    StageContext context_;
    uint64_t settingsRevision_ = 0;
    Workspace workspace_;
    /// By their first step, the last used first.
    std::map<int, std::list<std::shared_ptr<Stage>>> stages_;
    std::vector<std::shared_ptr<Stage>> lastStages_;
};

} // namespace ocl4dnn
