// The write half of the AXI4 master. A writer asks only once it holds all the words of a burst, so the data channel
// never waits for one writer while another could use it.
module sluice_axi_write #(
    parameter WRITERS = 1,
    parameter ADDRESS_BITS = 32,
    parameter BUS_BITS = 128,
    parameter LENGTH_BITS = 4,
    parameter AHEAD = 8,         // bursts whose address may run ahead of their data
    parameter OUTSTANDING = 32,  // a single writer counts its own
    parameter WRITER_BITS = WRITERS > 1 ? $clog2(WRITERS) : 1,
    parameter BYTE_BITS = $clog2(BUS_BITS / 8)
) (
    input  wire                        aclk,
    input  wire                        aresetn,
    input  wire [     WRITER_BITS-1:0] request_writer,
    input  wire [    ADDRESS_BITS-1:0] request_address,
    input  wire [     LENGTH_BITS-1:0] request_length,      // words, less 1
    input  wire [       BYTE_BITS-1:0] request_first_byte,  // of the first word
    input  wire [       BYTE_BITS-1:0] request_last_byte,   // of the last word
    input  wire                        request_valid,
    output wire                        request_ready,
    input  wire [WRITERS*BUS_BITS-1:0] word_data,
    input  wire [         WRITERS-1:0] word_valid,
    output wire [         WRITERS-1:0] word_ready,
    output reg  [         WRITERS-1:0] answered,
    output reg                         fault,

    output wire [ADDRESS_BITS-1:0] awaddr,
    output wire [ LENGTH_BITS-1:0] awlen,
    output wire                    awvalid,
    input  wire                    awready,
    output reg  [    BUS_BITS-1:0] wdata,
    output reg  [  BUS_BITS/8-1:0] wstrb,
    output reg                     wlast,
    output reg                     wvalid,
    input  wire                    wready,
    input  wire [             1:0] bresp,
    input  wire                    bvalid,
    output wire                    bready
);
    localparam BYTES = BUS_BITS / 8;
    localparam [WRITERS-1:0] NOBODY = 0, FIRST = 1;
    localparam [LENGTH_BITS-1:0] NONE = 0, ONE = 1;
    localparam [BYTES-1:0] ALL = {BYTES{1'b1}};

    wire address_ready, bursts_ready, answers_ready;
    assign request_ready = address_ready && bursts_ready && answers_ready;
    wire accept = request_valid && request_ready;

    sluice_skid #(.WIDTH(ADDRESS_BITS + LENGTH_BITS)) address (
        .aclk(aclk), .aresetn(aresetn),
        .in_data({request_address, request_length}), .in_valid(accept), .in_ready(address_ready),
        .out_data({awaddr, awlen}), .out_valid(awvalid), .out_ready(awready));

    // ---- Data ----

    wire [WRITER_BITS-1:0] next_writer;
    wire [LENGTH_BITS-1:0] next_length;
    wire [BYTE_BITS-1:0] next_first_byte, next_last_byte;
    wire next_valid;

    reg [WRITERS-1:0] sender;  // one-hot, or NOBODY
    reg [LENGTH_BITS-1:0] left;
    reg [BYTE_BITS-1:0] first_byte, last_byte;
    reg is_last;
    wire advance = !wvalid || wready;
    wire has_word = (sender & word_valid) != NOBODY;
    wire moves_on = sender == NOBODY || (has_word && advance && is_last);
    wire [BYTES-1:0] strobes = (ALL << first_byte) & (is_last ? ALL >> ~last_byte : ALL);
    assign word_ready = advance ? sender : NOBODY;

    sluice_fifo #(.WIDTH(WRITER_BITS + LENGTH_BITS + 2 * BYTE_BITS), .DEPTH(AHEAD)) bursts (
        .aclk(aclk), .aresetn(aresetn),
        .in_data({request_writer, request_length, request_first_byte, request_last_byte}),
        .in_valid(accept), .in_ready(bursts_ready),
        .out_data({next_writer, next_length, next_first_byte, next_last_byte}),
        .out_valid(next_valid), .out_ready(moves_on));

    reg [BUS_BITS-1:0] word;
    integer i, b;
    always @* begin
        word = {BUS_BITS{1'b0}};
        for (i = 0; i < WRITERS; i = i + 1)
            word = word | (word_data[i*BUS_BITS+:BUS_BITS] & {BUS_BITS{WRITERS == 1 || sender[i]}});
    end

    always @(posedge aclk) begin
        if (moves_on) begin
            sender <= next_valid ? FIRST << (WRITERS > 1 ? next_writer : {WRITER_BITS{1'b0}}) : NOBODY;
            {left, first_byte, last_byte} <= {next_length, next_first_byte, next_last_byte};
            is_last <= next_length == NONE;
        end else if (has_word && advance) begin
            left <= left - ONE;
            first_byte <= {BYTE_BITS{1'b0}};
            is_last <= left == ONE;
        end
        if (advance) begin
            // Bytes outside the strobes may never have been set, and must not reach a bus model as X.
            for (b = 0; b < BYTES; b = b + 1) wdata[8*b+:8] <= strobes[b] ? word[8*b+:8] : 8'd0;
            {wstrb, wlast, wvalid} <= {strobes, is_last, has_word};
        end
        if (!aresetn) {sender, wvalid} <= {NOBODY, 1'b0};
    end

    // ---- Responses ----

    wire [WRITER_BITS-1:0] answered_writer;
    generate
        if (WRITERS > 1) begin : shared
            sluice_fifo #(.WIDTH(WRITER_BITS), .DEPTH(OUTSTANDING)) answers (
                .aclk(aclk), .aresetn(aresetn),
                .in_data(request_writer), .in_valid(accept), .in_ready(answers_ready),
                .out_data(answered_writer), .out_valid(bready), .out_ready(bvalid));
        end else begin : alone
            assign {answers_ready, bready, answered_writer} = 3'b110;
        end
    endgenerate

    always @(posedge aclk) begin
        answered <= aresetn && bvalid && bready ? FIRST << answered_writer : NOBODY;
        fault <= aresetn && bvalid && bready && bresp != 2'b00;
    end
endmodule
