#include "ocl4dnn/ops/region.hpp"

#include "ocl4dnn/ops/walk.hpp"
#include "ocl4dnn/runtime/error.hpp"

namespace ocl4dnn {

void planRegion(Plan& plan, const Region& region) {
    const Tensor& in = region.in;
    const int boxLength = 5 + region.classes;
    requireEqual("the input's rank", in.rank(), "the rank that Region takes", 4);
    const int anchors = in.shape[3] / boxLength;
    if (region.anchors.count() < 2 * anchors)
        reject(cv::format("%d anchor sizes are too few for %d anchors", region.anchors.count(), anchors));
    RegionParams params{};
    params.boxes = in.count() / boxLength;
    params.classes = region.classes;
    params.anchors = divisor(anchors);
    params.columns = divisor(in.shape[2]);
    params.rows = divisor(in.shape[1]);
    params.image_width = static_cast<float>(region.imageSize.width);
    params.image_height = static_cast<float>(region.imageSize.height);
    params.threshold = region.threshold;
    params.centre_scale = region.centreScale;
    params.least_objectness = region.leastObjectness;
    Program program("region");
    program.define("TYPE", commonType(in, region.out))
        .define("SOFTMAX", region.softmax)
        .define("ACTIVATED", region.activated);
    plan.launch(program, in.count()).in(in).in(region.anchors).out(region.out).value(params).value(divisor(boxLength));
}

} // namespace ocl4dnn
