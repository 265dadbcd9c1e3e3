#include "layers/opencv5/quantized_gemm.hpp"

namespace ocl4dnn {

void mendQuantizedGemms(Body& body, const std::map<int, cv::Mat>& constants) {
    for (size_t i = 2; i < body.steps.size(); ++i) {
        Step& gemm = body.steps[i];
        const Step& left = body.steps[i - 2];
        const Step& right = body.steps[i - 1];
        cv::dnn::LayerParams& params = gemm.facts->params;
        const std::string stem = params.name.substr(0, params.name.rfind('/'));
        if (params.type != "Gemm" || params.name != stem + "/gemm" || right.facts->params.name != stem + "/dequant_b")
            continue;
        right.facts->params.set("axis", params.get<bool>("transB", false) ? 0 : 1);
        const auto valuesOf = [&](const Step& step, size_t input) {
            const auto found = input < step.inputs.size() ? constants.find(step.inputs[input]) : constants.end();
            return found == constants.end() || found->second.empty() ? std::vector<double>()
                                                                     : Tensor::constant(found->second).hostValues();
        };
        const std::vector<double> steps = valuesOf(gemm, 2);
        const std::vector<double> leftScale = valuesOf(left, 1);
        const std::vector<double> rightScales = valuesOf(right, 1);
        if (steps.empty() || leftScale.size() != 1 || rightScales.empty() || steps.size() % rightScales.size() != 0)
            continue;
        cv::Mat bias(constants.at(gemm.inputs[2]).shape(), CV_32F);
        const double factor = params.get<double>("alpha", 1) * leftScale[0];
        for (size_t k = 0; k < steps.size(); ++k)
            bias.ptr<float>()[k] = static_cast<float>(steps[k] * factor * rightScales[k % rightScales.size()]);
        gemm.facts->blobs = params.blobs = {bias};
        params.set("have_bias", true);
        params.set("constC", true);
        gemm.inputs.pop_back();
    }
}

} // namespace ocl4dnn
