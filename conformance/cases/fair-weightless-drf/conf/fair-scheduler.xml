<?xml version="1.0"?>
<allocations>
  <defaultQueueSchedulingPolicy>drf</defaultQueueSchedulingPolicy>
  <queueMaxAMShareDefault>-1</queueMaxAMShareDefault>
  <queue name="a"><weight>2</weight></queue>
  <queue name="b"><weight>2</weight></queue>
  <queue name="c"><weight>0</weight></queue>
  <queue name="d"><weight>1</weight></queue>
  <queue name="e"><weight>2</weight></queue>
  <queue name="f"><weight>1</weight></queue>
  <queue name="g"><weight>0</weight></queue>
  <queue name="h"><weight>1</weight></queue>
  <queue name="i"><weight>1</weight></queue>
  <queue name="j"><weight>0</weight></queue>
  <queue name="k"><weight>1</weight></queue>
  <queue name="l"><weight>2</weight></queue>
  <queue name="m"><weight>0</weight></queue>
  <queue name="n"><weight>2</weight></queue>
</allocations>
