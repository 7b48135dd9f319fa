// The handshakes of an AXI4-Lite slave. It stores no address and no written data: the registers take them from the
// port on the clock on which `writing` or `reading` is 1. An address is there a clock sooner, in time for a RAM.
// Every access is answered OKAY.
module sluice_axil (
    input  wire        aclk,
    input  wire        aresetn,
    input  wire        awvalid,
    output wire        awready,
    input  wire        wvalid,
    output wire        wready,
    output wire [ 1:0] bresp,
    output reg         bvalid,
    input  wire        bready,
    input  wire        arvalid,
    output wire        arready,
    output reg  [31:0] rdata,
    output wire [ 1:0] rresp,
    output reg         rvalid,
    input  wire        rready,

    input  wire        defer_writes,
    input  wire        defer_reads,
    output wire        write_offered,  // until the end of `writing`
    output reg         writing,
    output reg         reading,
    input  wire [31:0] read_data
);
    assign awready = writing;
    assign wready = writing;
    assign arready = reading;
    assign write_offered = awvalid && wvalid && !bvalid;
    assign bresp = 2'b00;
    assign rresp = 2'b00;

    always @(posedge aclk) begin
        writing <= write_offered && !writing && !defer_writes;
        bvalid <= writing || (bvalid && !bready);
        reading <= arvalid && !reading && !rvalid && !defer_reads;
        rvalid <= reading || (rvalid && !rready);
        if (reading) rdata <= read_data;
        if (!aresetn) {writing, bvalid, reading, rvalid} <= 4'b0000;
    end
endmodule
