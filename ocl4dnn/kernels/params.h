// Kernel arguments. The host and the kernels compile this same file, so both see one layout.
// Strides and offsets count elements. Spatial arrays are ordered depth, height, width.
#pragma once

// Division by a run-time constant as a multiplication and a shift. Exact for dividends below 2^31.
struct Divisor {
    int value;
    unsigned int magic;
    int shift;
};

// A window that slides over up to three spatial axes.
struct WindowParams {
    struct Divisor out_size[3];
    int in_size[3];
    int size[3];
    int stride[3];
    int dilation[3];
    int pad[3];
};

struct EpilogueParams {
    float second_argument; // of the activation; the first one is per channel
    float third_argument;
    float addend_scale;
    float own_scale; // int8: the weight of the layer's own result beside the addend
    float sum_offset;
    int zero_point;
    int addend_batch_stride[2];
    int addend_image_stride;
    int addend_row_stride;
    int addend_pixel_stride;
};

// out[batch][image][row][pixel] = sum over k of left[batch][row][k] * right[batch][k][image, pixel].
// A column is an (image, pixel) pair. The batch has two levels, each with its own strides.
struct ProductParams {
    int rows;
    int columns;
    int depth;
    int depth_per_split;
    struct Divisor row_tiles;
    struct Divisor column_tiles;
    struct Divisor splits;
    struct Divisor inner_batch;
    struct Divisor pixels;
    struct Divisor out_width;
    struct Divisor out_height;
    int left_batch_stride[2];
    int left_row_stride;
    int right_batch_stride[2];
    int right_image_stride;
    int right_depth_stride;
    int right_mode;
    int right_pixel_stride[3];
    // The window's position as bit fields, one per axis; see tap_is_inside() in product.cl.
    unsigned int position_step[3];
    unsigned int above_start;
    unsigned int below_end;
    unsigned int guard_bits;
    int out_batch_stride[2];
    int out_image_stride;
    int out_row_stride;
    int channel_batch_stride;
    int aligned_quads; // whether the output and the addend can be accessed four pixels at a time
};

struct WinogradParams {
    int images;
    int inputs;
    int outputs;
    struct Divisor tiles; // of all images, rounded up to whole quads
    struct Divisor tiles_down;
    struct Divisor tiles_across;
    int aligned_quads;
};

struct FewRowsParams {
    int rows;
    int columns;
    int depth;
    int lanes_log2;
    int left_row_stride;
    int right_column_stride;
    int out_row_stride;
};

struct PackParams {
    int count;
    struct Divisor padded_size[3];
    struct Divisor chunks;
    struct Divisor groups;
    int channels;
    int in_size[3];
    int pad[3];
    int image_stride;
    int group_stride;
    int channel_stride;
    int pixel_stride[3];
    int fill;
    int aligned_channels;
    struct Divisor folded_taps;
    int fold_stride;
    int fold_dilation;
};

// One work-item per output of a window operator.
struct PlaneParams {
    int count;
    struct Divisor channels;
    struct Divisor channel_multiplier;
    struct Divisor strips;
    struct Divisor across; // work-items per strip
    int fill;
};

struct PoolParams {
    int count;
    struct Divisor strips;
    int pad_end[3];
    int counts_padding;
    int in_zero_point;
    int out_zero_point;
    float multiplier;
};

// A tensor seen as [outer][length][inner], reduced over its middle axis by teams of work-items.
struct AxisParams {
    int lines; // outer * inner
    int length;
    struct Divisor inner;
    int lanes_log2;
};

struct ReduceParams {
    struct Divisor parts;
    int part_length;
    int total_length;
};

struct NormalizeParams {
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

struct LrnParams {
    int count;
    int channels;
    struct Divisor strips;
    struct Divisor height;
    struct Divisor width;
    float alpha;
    float beta;
    float bias;
};

struct TransposeParams {
    int rows; // contiguous in the input
    int columns; // contiguous in the output
    int in_column_stride;
    int out_row_stride;
    struct Divisor row_tiles;
    struct Divisor column_tiles;
};

struct PartsParams {
    int count;
    struct Divisor quads_per_row;
    int row_stride; // of the whole
    int end[4];     // the column of the whole at which each part ends
};

struct ResizeParams {
    int count;
    int planes;
    struct Divisor out_width;
    struct Divisor bands;
    int out_height;
    int in_width;
    int in_plane;
};

struct RegionParams {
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

struct CellParams {
    int count;
    struct Divisor hidden;
    int out_stride;
    float forget_bias;
    float clip;
};
