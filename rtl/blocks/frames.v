// Grants frames to the parties that share the work on each, and lets written values take effect between frames.
// Up to 2^COUNT_BITS - 1 frames are in flight, so one party can run that far ahead of another.
module sluice_frames #(
    parameter PARTIES = 1,
    parameter COUNT_BITS = 4,
    parameter SETTLE = 0  // clocks from `commit` to the next grant
) (
    input  wire               aclk,
    input  wire               aresetn,
    input  wire [PARTIES-1:0] asks,
    input  wire [PARTIES-1:0] issued,
    input  wire [PARTIES-1:0] finished,
    output reg  [PARTIES-1:0] granted,
    input  wire               drained,  // no transfer to or from memory is under way

    input  wire written,
    input  wire hold,
    output reg  values_wait,
    output reg  commit,    // the written values take effect
    output reg  settling,  // from `commit` until they have settled
    output reg  grant,
    output reg  done,
    output wire running
);
    localparam [COUNT_BITS-1:0] NONE = 0, ONE = 1, MOST = {COUNT_BITS{1'b1}};
    localparam TIMER_BITS = $clog2(SETTLE + 2);
    localparam [31:0] TIMER_START = SETTLE;
    localparam [TIMER_BITS-1:0] TICK = 1;

    function [COUNT_BITS-1:0] counted(input [COUNT_BITS-1:0] count, input up, input down);
        counted = up == down ? count : count + (up ? ONE : MOST);
    endfunction

    wire [PARTIES-1:0] is_through;  // the party has finished the oldest frame in flight
    genvar i;
    generate
        for (i = 0; i < PARTIES; i = i + 1) begin : party
            reg [COUNT_BITS-1:0] to_issue, ahead;
            assign is_through[i] = ahead != NONE;
            always @(posedge aclk) begin
                to_issue <= counted(to_issue, grant, issued[i]);
                ahead <= counted(ahead, finished[i], done);
                granted[i] <= grant || (issued[i] ? to_issue != ONE : granted[i]);
                if (!aresetn) {to_issue, ahead, granted[i]} <= {NONE, NONE, 1'b0};
            end
        end
    endgenerate

    reg [COUNT_BITS-1:0] in_flight;
    reg [TIMER_BITS-1:0] timer;
    reg all_through;
    wire is_due = values_wait && !hold;
    wire commits = is_due && !running && !written && !settling;
    wire ends = all_through && drained;
    assign running = grant || in_flight != NONE;

    always @(posedge aclk) begin
        grant <= |(asks & ~granted) && !grant && !is_due && !settling && in_flight != MOST;
        all_through <= &is_through && !ends && !done;
        done <= ends;
        in_flight <= counted(in_flight, grant, done);
        values_wait <= written || (values_wait && !commits);
        commit <= commits;
        settling <= commits || (settling && timer != {TIMER_BITS{1'b0}});
        timer <= settling ? timer - TICK : TIMER_START[TIMER_BITS-1:0];
        if (!aresetn) begin
            {grant, all_through, done, commit, settling} <= 5'd0;
            in_flight <= NONE;
            values_wait <= 1'b1;  // the reset values take effect as written ones do
        end
    end
endmodule
