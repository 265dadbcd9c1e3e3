// Kernel arguments. The host and the kernels compile this same file, so both see one layout.
// Strides and offsets count elements. Spatial arrays are ordered depth, height, width.
#pragma once

// A struct whose name the host knows, since it writes the calls of a convoy.
#ifdef __cplusplus
#define ARGUMENT(name) \
    struct name; \
    constexpr const char* typeInKernels(const name*) { return "struct " #name; } \
    struct name
#else
#define ARGUMENT(name) struct name
#endif

// Division by a run-time constant as a multiplication and a shift. Exact for dividends below 2^31.
ARGUMENT(Divisor) {
    int value;
    unsigned int magic;
    int shift;
};

// Of a tensor seen as [batch][batch][image][pixel][channel].
ARGUMENT(Strides) {
    int batch[2];
    int image;
    int pixel;
    int channel;
    int quads; // whether channels can be accessed four at a time
};

// A window that slides over up to three spatial axes of [image][channel][...].
ARGUMENT(WindowParams) {
    struct Divisor channels; // of the output
    struct Divisor out_size[3];
    int in_size[3];
    int size[3];
    int stride[3];
    int dilation[3];
    int pad[3];
    int in_image_stride;
    int in_channel_stride;
    int in_stride[3];
    struct Strides out;
};

// The limits keep a kernel's arguments within the 1024 bytes that every device allows.
enum { EPILOGUE_OPERANDS = 5, EPILOGUE_SCALARS = 24, PROLOGUE_OPERANDS = 3, PROLOGUE_SCALARS = 8, INNER_SCALARS = 16 };

ARGUMENT(EpilogueParams) {
    float scalars[EPILOGUE_SCALARS];
    struct Strides operands[EPILOGUE_OPERANDS];
    float addend_scale;
    int adds_last;
};

ARGUMENT(PrologueParams) {
    float scalars[PROLOGUE_SCALARS];
    struct Strides operands[PROLOGUE_OPERANDS];
};

ARGUMENT(InnerParams) {
    float scalars[INNER_SCALARS];
};

// out[batch][row][column] = sum over k of left[batch][row][k] * right[batch][column][k].
// A row is an (image, pixel) pair and k a (tap, channel) pair. The batch has two levels, each with its own strides.
ARGUMENT(ProductParams) {
    int rows;
    int columns;
    int depth;
    struct Divisor row_tiles;
    struct Divisor column_tiles;
    struct Divisor inner_batch;
    struct Divisor pixels;
    struct Divisor out_width;
    struct Divisor out_height;
    struct Divisor channels;
    struct Divisor window_width;
    struct Divisor window_height;
    int left_batch_stride[2];
    int left_image_stride;
    int left_channel_stride;
    int left_pixel_stride[3];
    int left_tap_stride[3];
    int left_origin; // of the first window, which may lie in the padding
    int left_chunks; // whether each chunk of k is contiguous and aligned
    int fill;
    // The window's position as bit fields, one per axis; see is_inside() in product.cl.
    unsigned int pixel_position[3];
    unsigned int tap_position[3];
    unsigned int above_start;
    unsigned int below_end;
    unsigned int guard_bits;
    int right_batch_stride[2];
    int right_column_stride;
    int right_depth_stride;
    int right_plane_stride; // from split floats to their remainders
    struct Strides out;
    int terms_per_batch;
};

ARGUMENT(PanelParams) {
    int count;
    int columns;
    int depth;
    struct Divisor padded_columns;
    struct Divisor padded_depth;
    struct Divisor channels;
    struct Divisor inner_batch;
    struct Strides in;
};

// The depthwise convolution that follows a product. Arrays are ordered height, width.
ARGUMENT(PatchParams) {
    struct Divisor patches[2];
    struct Divisor outputs[2]; // of one patch
    int in_size[2];
    int out_size[2];
    int stride[2];
    int dilation[2];
    int pad[2];
    int tap_stride;
};

enum { MOST_HIDDEN = 256 };

ARGUMENT(SqueezeParams) {
    int channels;
    int pixels;
    int run; // the pixels of one work-group
    struct Divisor runs;
    struct Divisor channel_groups;
    struct Strides in;
};

ARGUMENT(ExciteParams) {
    int parts; // for each image
    int hidden;
    int lanes; // work-items that add up the parts of one hidden value
    int outputs;
    struct Divisor output_groups;
    float share; // of one pixel in the mean
    struct Strides out;
};

// A query or key is an image, and its features are channels.
ARGUMENT(AttentionParams) {
    int queries;
    int keys;
    int features;
    int value_features;
    struct Divisor query_tiles;
    struct Divisor value_tiles;
    struct Divisor inner_batch;
    int slices_log2; // of the warps that share out the keys, on the matrix units
    struct Strides query;
    struct Strides key;
    struct Strides value;
    struct Strides out;
};

ARGUMENT(FewRowsParams) {
    int rows;
    int columns;
    int depth;
    int lanes_log2;
    int left_row_stride;
    int right_column_stride;
    struct Strides out;
};

ARGUMENT(DepthwiseParams) {
    int count;
    struct Divisor channel_multiplier;
    struct Divisor strips;
    struct Divisor across; // work-items per strip
    int weight_channel_stride;
    int weight_tap_stride;
    int fill;
};

ARGUMENT(PoolParams) {
    int count;
    struct Divisor strips;
    int pad_end[3];
    int counts_padding;
    int in_zero_point;
    int out_zero_point;
    float multiplier;
};

// A tensor seen as [outer][length][inner], reduced over its middle axis by teams of work-items.
ARGUMENT(AxisParams) {
    int lines; // outer * inner
    int length;
    struct Divisor inner;
    int lanes_log2;
};

ARGUMENT(ScatterParams) {
    int steps;
    int update_stride;
    int index_stride;
    int axis_size;
    int axis_stride;
};

ARGUMENT(GridSampleParams) {
    int count;
    int channels;
    struct Divisor pixels; // of the output
    struct Divisor channel_groups;
    int in_size[3];
    int aligns_corners;
};

ARGUMENT(RoiAlignParams) {
    int count;
    struct Divisor out_width;
    struct Divisor out_height;
    struct Divisor channels;
    int images;
    int height;
    int width;
    int samples; // along each axis of a bin, or 0 for as many as it has pixels
    float scale;
    float shift;
    float least_size;
};

ARGUMENT(ReduceParams) {
    struct Divisor parts;
    int part_length;
    int total_length;
    int outer_stride;
    int length_stride;
};

ARGUMENT(MomentParams) {
    struct Divisor parts; // of a channel's pixels
    int part_length;
    int pixels;
    int stride[3]; // of an image, a channel and a pixel
    int channels;
    struct Divisor outer_channels; // those that are not the team's inner axis
};

ARGUMENT(GroupTermParams) {
    int group_channels;
    struct Divisor channels;
    struct Divisor channels_per_weight;
    int term_stride;
    float epsilon;
};

ARGUMENT(NormalizeParams) {
    float epsilon;
    float power;
    float in_scale;
    float out_scale;
    float out_zero_point;
    // The weight of element i of line j is number (j % period) * line_stride + i / run.
    struct Divisor period;
    int line_stride;
    struct Divisor run;
};

ARGUMENT(LrnParams) {
    int count;
    int channels;
    struct Divisor strips;
    struct Divisor height;
    struct Divisor width;
    float alpha;
    float beta;
    float bias;
};

ARGUMENT(TransposeParams) {
    int rows; // contiguous in the input
    int columns; // contiguous in the output
    int in_column_stride;
    int out_row_stride;
    struct Divisor row_tiles;
    struct Divisor column_tiles;
};

ARGUMENT(ResizeParams) {
    int count;
    int channels;
    struct Divisor channel_groups;
    struct Divisor out_width;
    struct Divisor bands;
    int out_height;
    int in_stride[4]; // image, channel, row, column
    int out_stride[4];
};

ARGUMENT(RegionParams) {
    int boxes;
    int classes;
    struct Divisor anchors;
    struct Divisor columns;
    struct Divisor rows;
    float image_width;
    float image_height;
    float threshold;
    float centre_scale;
    float least_objectness;
};

ARGUMENT(CellParams) {
    struct Divisor hidden;
    int sums_stride; // between samples
    int out_stride;
    float forget_bias;
    float clip;
    float gate_clip;
    int couples_gates;
};

// The words that a convoy's table begins with, for each launch. One more entry has only the first.
// STEP_RECORD is where in the table the arguments lie.
enum { STEP_FIRST_TILE, STEP_PROGRAM, STEP_RECORD, STEP_WORDS };

struct ConvoyRun {
    int first; // of the table's launches
    int end;
    int parity; // which of two states it uses; it clears the other for the next run
};

// `done` is polled, so it has a line of the cache to itself.
struct ConvoyState {
    int done;
    int padding[31];
    int roll;
    int members;
    int more_padding[30];
};
