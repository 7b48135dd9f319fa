// Merges requests in turn, one a clock.
module sluice_arbiter #(
    parameter COUNT = 2,
    parameter WIDTH = 8
) (
    input  wire                   aclk,
    input  wire                   aresetn,
    input  wire [COUNT*WIDTH-1:0] in_data,
    input  wire [      COUNT-1:0] in_valid,
    output wire [      COUNT-1:0] in_ready,
    output reg  [      WIDTH-1:0] out_data,
    output wire                   out_valid,
    input  wire                   out_ready
);
    localparam [COUNT-1:0] NOBODY = 0, FIRST = 1;

    reg  [COUNT-1:0] turn;  // one-hot
    wire [COUNT-1:0] others = in_valid & ~turn;
    reg  [COUNT-1:0] later, next_later, next_any;  // the others above `turn`; the lowest of those, and of all others
    reg past_turn, seen_later, seen_any;

    integer i;
    always @* begin
        out_data = {WIDTH{1'b0}};
        {past_turn, seen_later, seen_any} = 3'b000;
        for (i = 0; i < COUNT; i = i + 1) begin
            out_data = out_data | (in_data[i*WIDTH+:WIDTH] & {WIDTH{COUNT == 1 || turn[i]}});
            later[i] = others[i] && past_turn;
            next_later[i] = later[i] && !seen_later;
            next_any[i] = others[i] && !seen_any;
            past_turn = past_turn || turn[i];
            seen_later = seen_later || later[i];
            seen_any = seen_any || others[i];
        end
    end

    assign out_valid = (in_valid & turn) != NOBODY;
    assign in_ready = out_ready ? turn : NOBODY;

    // The turn stays where it is while nobody else asks, so that one busy source loses no clock.
    always @(posedge aclk) begin
        if (out_ready && seen_any) turn <= seen_later ? next_later : next_any;
        if (!aresetn || COUNT == 1) turn <= FIRST;
    end
endmodule
