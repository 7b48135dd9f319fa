// Frame control against a model: three parties at their own random paces, and values written at random times.
// Each write counts a value up. Every party must see the same value throughout a frame, no value may take effect
// while held, and a frame granted after a write that was not held must have it.
module frames_bench;
    localparam PARTIES = 3, SETTLE = 5, FRAMES = 1500;
    reg aclk = 0, aresetn = 0, written = 0, hold = 0;
    reg [PARTIES-1:0] asks = 0;
    wire [PARTIES-1:0] issued, finished, granted;
    wire values_wait, commit, settling, grant, done, running;
    sluice_frames #(.PARTIES(PARTIES), .COUNT_BITS(2), .SETTLE(SETTLE)) frames (.drained(1'b1), .*);

    always #1 aclk = !aclk;
    initial #6 aresetn = 1;

    integer seed = 1, clock = 0, grants = 0, ends = 0, most_in_flight = 0;
    integer shadow = 0, value = -1, steady = 0, owed = 0;
    integer value_of[0:2*FRAMES];
    reg was_held = 0;

    function chance(input integer percent);
        chance = $unsigned($random(seed)) % 100 < percent;
    endfunction

    task check(input ok, input [8*40-1:0] what);
        if (ok !== 1'b1) $fatal(1, "clock %0d: %0s", clock, what);
    endtask

    genvar i;
    for (i = 0; i < PARTIES; i = i + 1) begin : party
        integer begun = 0, left = 0;
        reg works = 0;
        reg [4*i:0] pipeline = 0;
        assign issued[i] = granted[i] && works;
        assign finished[i] = pipeline[4*i];
        always @(posedge aclk) if (aresetn) begin
            works <= chance((clock / 500 + i) % 3 == 0 ? 10 : 70);
            asks[i] <= i != 0 && chance(50);
            pipeline <= {pipeline, issued[i]};
            begun <= begun + issued[i];
            left <= left + finished[i];
            check(granted[i] == (begun < grants), "granted is wrong");
            if (granted[i]) check(value == value_of[begun], "a frame began with another value");
            if (finished[i]) check(value == value_of[left], "a frame ended with another value");
            if (done) check(left > ends, "done before a party finished");
        end
    end

    always @(posedge aclk) if (aresetn) begin
        clock <= clock + 1;
        written <= chance(2);
        if (chance(1)) hold <= !hold;
        was_held <= hold;
        shadow <= shadow + written;
        steady <= commit ? 0 : steady + 1;
        if (commit) value <= shadow;
        if (commit) check(!was_held, "values took effect while held");
        // The grant of this clock was decided on the one before.
        if (grant && !was_held) check(value >= owed, "a frame missed a written value");
        owed <= shadow;
        if (grant) check(steady >= SETTLE, "a grant before the values settled");
        if (grant) value_of[grants] <= value;
        check(running == (grant || grants != ends), "running is wrong");
        grants <= grants + grant;
        ends <= ends + done;
        if (grants - ends > most_in_flight) most_in_flight <= grants - ends;
        check(clock < 100 * FRAMES, "deadlock");
        if (ends == FRAMES) begin
            check(most_in_flight == 3 && value > 100, "the bench covered too little");
            $display("passed");
            $finish;
        end
    end
endmodule
