<?xml version="1.0" encoding="UTF-8"?>
<allocations>
  <defaultFairSharePreemptionTimeout>120</defaultFairSharePreemptionTimeout>
  <queue name="org0">
    <queue name="team0"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team1"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team2"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team3"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team4"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team5"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
  </queue>
  <queue name="org1">
    <queue name="team0"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team1"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team2"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team3"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team4"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team5"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
  </queue>
  <queue name="org2">
    <queue name="team0"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team1"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team2"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team3"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team4"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team5"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
  </queue>
  <queue name="org3">
    <queue name="team0"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team1"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team2"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team3"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team4"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team5"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
  </queue>
  <queue name="org4">
    <queue name="team0"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team1"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team2"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team3"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team4"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team5"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
  </queue>
  <queue name="org5">
    <queue name="team0"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team1"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team2"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team3"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team4"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team5"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
  </queue>
  <queue name="org6">
    <queue name="team0"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team1"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team2"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team3"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team4"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team5"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
  </queue>
  <queue name="org7">
    <queue name="team0"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team1"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team2"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team3"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team4"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team5"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
  </queue>
  <queue name="org8">
    <queue name="team0"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team1"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team2"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team3"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team4"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team5"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
  </queue>
  <queue name="org9">
    <queue name="team0"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team1"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team2"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team3"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team4"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
    <queue name="team5"><queue name="q0"/><queue name="q1"/><queue name="q2"/><queue name="q3"/><queue name="q4"/></queue>
  </queue>
</allocations>
