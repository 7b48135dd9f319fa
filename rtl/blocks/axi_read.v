// The read half of the AXI4 master. Bursts return in order, and each word goes out with the tag of its request.
// Whoever asks has room for the words, so they are never refused.
module sluice_axi_read #(
    parameter ADDRESS_BITS = 32,
    parameter BUS_BITS = 128,
    parameter LENGTH_BITS = 4,
    parameter TAG_BITS = 1,
    parameter OUTSTANDING = 32
) (
    input  wire                    aclk,
    input  wire                    aresetn,
    input  wire [ADDRESS_BITS-1:0] request_address,
    input  wire [ LENGTH_BITS-1:0] request_length,  // words, less 1
    input  wire [    TAG_BITS-1:0] request_tag,
    input  wire                    request_valid,
    output wire                    request_ready,
    output reg  [    BUS_BITS-1:0] word_data,
    output reg  [    TAG_BITS-1:0] word_tag,
    output reg                     word_last,
    output reg                     word_valid,
    output reg                     fault,

    output wire [ADDRESS_BITS-1:0] araddr,
    output wire [ LENGTH_BITS-1:0] arlen,
    output wire                    arvalid,
    input  wire                    arready,
    input  wire [    BUS_BITS-1:0] rdata,
    input  wire [             1:0] rresp,
    input  wire                    rlast,
    input  wire                    rvalid,
    output wire                    rready
);
    wire address_ready, tags_ready;
    wire [TAG_BITS-1:0] tag;
    assign request_ready = address_ready && tags_ready;

    sluice_skid #(.WIDTH(ADDRESS_BITS + LENGTH_BITS)) address (
        .aclk(aclk), .aresetn(aresetn),
        .in_data({request_address, request_length}), .in_valid(request_valid && tags_ready), .in_ready(address_ready),
        .out_data({araddr, arlen}), .out_valid(arvalid), .out_ready(arready));

    sluice_fifo #(.WIDTH(TAG_BITS), .DEPTH(OUTSTANDING)) tags (
        .aclk(aclk), .aresetn(aresetn),
        .in_data(request_tag), .in_valid(request_valid && address_ready), .in_ready(tags_ready),
        .out_data(tag), .out_valid(rready), .out_ready(rvalid && rlast));

    always @(posedge aclk) begin
        {word_data, word_tag, word_last} <= {rdata, tag, rlast};
        word_valid <= aresetn && rvalid && rready;
        fault <= aresetn && rvalid && rready && rresp != 2'b00;
    end
endmodule
