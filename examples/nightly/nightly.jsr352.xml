<?xml version="1.0" encoding="UTF-8"?>
<!-- master run nightly.jsr352.xml input=in.csv [approval=HOLD] -->
<job id="nightly" xmlns="https://jakarta.ee/xml/ns/jakartaee" version="2.0">
  <split id="convert" next="review">
    <flow id="charges">
      <step id="charge">
        <properties>
          <property name="millrace.partition" value="auto"/>
          <property name="millrace.grid-size" value="4"/>
        </properties>
        <chunk item-count="1000">
          <reader ref="csv">
            <properties>
              <property name="path" value="#{jobParameters['input']}"/>
              <property name="types.amount" value="decimal"/>
            </properties>
          </reader>
          <processor ref="expr">
            <properties>
              <property name="filter" value="amount > 0"/>
              <property name="set.fee" value="round(amount * 0.015, 2)"/>
            </properties>
          </processor>
          <writer ref="csv">
            <properties>
              <property name="path" value="work/charges.csv"/>
              <property name="columns" value="id, amount, fee"/>
            </properties>
          </writer>
        </chunk>
      </step>
    </flow>
    <flow id="refunds">
      <step id="refund">
        <chunk item-count="1000">
          <reader ref="csv">
            <properties>
              <property name="path" value="#{jobParameters['input']}"/>
              <property name="types.amount" value="decimal"/>
            </properties>
          </reader>
          <processor ref="expr">
            <properties>
              <property name="filter" value="amount &lt; 0"/>
            </properties>
          </processor>
          <writer ref="csv">
            <properties>
              <property name="path" value="work/refunds.csv"/>
              <property name="columns" value="id, amount"/>
            </properties>
          </writer>
        </chunk>
      </step>
    </flow>
  </split>
  <decision id="review" ref="value">
    <properties>
      <property name="value" value="#{jobParameters['approval']}?:PAY;"/>
    </properties>
    <stop on="HOLD" restart="release"/>
    <next on="*" to="release"/>
  </decision>
  <step id="release">
    <batchlet ref="move">
      <properties>
        <property name="from" value="work/*.csv"/>
        <property name="to" value="outbox"/>
      </properties>
    </batchlet>
  </step>
</job>
