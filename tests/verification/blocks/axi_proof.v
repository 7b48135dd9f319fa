// The AXI rules that the bus blocks must keep, as assertions for Yosys. Their partners do anything that AXI allows.

// A valid is 0 after reset, and it and its payload hold still until the transfer.
module steady #(
    parameter WIDTH = 1,
    parameter IS_ASSUMED = 0
) (
    input wire             aclk,
    input wire             aresetn,
    input wire             valid,
    input wire             ready,
    input wire [WIDTH-1:0] payload
);
    reg was_reset = 1'b0, was_stalled = 1'b0, was_in_reset = 1'b0;
    reg [WIDTH-1:0] held;
    always @(posedge aclk) begin
        was_reset <= was_reset || !aresetn;
        was_stalled <= aresetn && was_reset && valid && !ready;
        {was_in_reset, held} <= {!aresetn, payload};
    end

    wire is_kept = !(was_in_reset && valid) && (!was_stalled || (valid && payload == held));
    always @* if (IS_ASSUMED) assume (is_kept); else assert (is_kept);
endmodule

// Each access gets one answer, after it was taken, and is taken within three clocks unless it is deferred.
module lite_proof (
    input wire        aclk,
    input wire        aresetn,
    input wire        awvalid,
    input wire        wvalid,
    input wire        bready,
    input wire        arvalid,
    input wire        rready,
    input wire        defer_writes,
    input wire        defer_reads,
    input wire [31:0] read_data
);
    wire awready, wready, bvalid, arready, rvalid, writing, reading, write_offered;
    wire [1:0] bresp, rresp;
    wire [31:0] rdata;
    sluice_axil slave (.*);
    steady #(1, 1) aw (aclk, aresetn, awvalid, awready, 1'b0), w (aclk, aresetn, wvalid, wready, 1'b0);
    steady #(1, 1) ar (aclk, aresetn, arvalid, arready, 1'b0);
    steady #(2) b (aclk, aresetn, bvalid, bready, bresp);
    steady #(4) r (aclk, aresetn, rvalid, rready, {rresp, rdata[1:0]});

    reg was_reset = 1'b0;
    reg [1:0] addresses, words, reads, write_wait, read_wait;
    always @(posedge aclk) begin
        addresses <= addresses + (awvalid && awready) - (bvalid && bready);
        words <= words + (wvalid && wready) - (bvalid && bready);
        reads <= reads + (arvalid && arready) - (rvalid && rready);
        write_wait <= awvalid && wvalid && !bvalid && !defer_writes ? write_wait + 2'd1 : 2'd0;
        read_wait <= arvalid && !rvalid && !defer_reads ? read_wait + 2'd1 : 2'd0;
        if (!aresetn) {was_reset, addresses, words, reads, write_wait, read_wait} <= 11'h400;
    end

    always @* if (was_reset) begin
        assert (addresses == bvalid && words == bvalid && reads == rvalid);
        assert (writing == (awvalid && awready) && reading == (arvalid && arready));
        assert (write_wait < 3 && read_wait < 3);
    end
endmodule

// Requests go out as they came, and every word that comes back has the tag of its request.
module read_proof (
    input wire aclk,
    input wire aresetn,
    input wire request_valid,
    input wire request_length,
    input wire arready,
    input wire rvalid,
    input wire rlast
);
    wire request_ready, word_data, word_last, word_valid, fault, arlen, arvalid, rready;
    wire [1:0] araddr, word_tag;
    reg was_reset = 1'b0;
    reg [1:0] asked, sent, answered, delivered;  // bursts; each is addressed and tagged with its number
    sluice_axi_read #(2, 1, 1, 2, 2) master (
        .request_address(asked), .request_tag(asked), .rdata(1'b0), .rresp(2'b00), .*);
    steady #(3) ar (aclk, aresetn, arvalid, arready, {araddr, arlen});
    steady #(1, 1) r (aclk, aresetn, rvalid, rready, rlast);

    always @(posedge aclk) begin
        asked <= asked + (request_valid && request_ready);
        sent <= sent + (arvalid && arready);
        answered <= answered + (rvalid && rready && rlast);
        delivered <= delivered + (word_valid && word_last);
        if (!aresetn) {was_reset, asked, sent, answered, delivered} <= 9'h100;
    end

    always @* if (was_reset) begin
        assume (!rvalid || sent != answered);
        assert (arvalid == (asked != sent));
        if (arvalid) assert (araddr == sent);
        if (word_valid) assert (word_tag == delivered);
    end
endmodule

// A burst has as many words as its address says, from its own writer, which alone gets its answer. Neither the address
// nor the data waits for the other's ready.
module write_proof (
    input wire       aclk,
    input wire       aresetn,
    input wire       request_valid,
    input wire [1:0] word_valid,
    input wire       awready,
    input wire       wready,
    input wire       bvalid
);
    wire request_ready, fault, awvalid, wlast, wvalid, bready;
    wire [1:0] word_ready, answered, awaddr, awlen, wstrb;
    wire [15:0] wdata;
    reg was_reset = 1'b0;
    reg [1:0] asked, addressed, written, responses, told;  // bursts; each one's number gives its writer and length
    reg [1:0] beat;
    reg [2:0] idle;
    sluice_axi_write #(2, 2, 16, 2, 2, 2) master (
        .request_writer(asked[0]), .request_address(asked), .request_length(asked),
        .request_first_byte(1'b0), .request_last_byte(1'b1), .word_data(32'h00010000), .bresp(2'b00), .*);
    steady #(4) aw (aclk, aresetn, awvalid, awready, {awaddr, awlen});
    steady #(4) w (aclk, aresetn, wvalid, wready, {wdata[0], wstrb, wlast});
    steady #(1, 1) b (aclk, aresetn, bvalid, bready, 1'b0);

    always @(posedge aclk) begin
        asked <= asked + (request_valid && request_ready);
        addressed <= addressed + (awvalid && awready);
        written <= written + (wvalid && wready && wlast);
        responses <= responses + (bvalid && bready);
        told <= told + (answered != 2'b00);
        if (wvalid && wready) beat <= wlast ? 2'd0 : beat + 2'd1;
        idle <= asked != written && word_valid == 2'b11 && !wvalid ? idle + 3'd1 : 3'd0;
        if (!aresetn) {was_reset, asked, addressed, written, responses, told, beat, idle} <= 16'h8000;
    end

    always @* if (was_reset) begin
        assume (!bvalid || (responses != addressed && responses != written));
        assert (awvalid == (asked != addressed));
        assert (idle < 5);
        if (awvalid) assert (awlen == addressed);
        if (wvalid) assert (asked != written && wlast == (beat == written) && wdata[0] == written[0]);
        if (answered != 2'b00) assert (answered == 2'b01 << told[0]);
    end
endmodule
