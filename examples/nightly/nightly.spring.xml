<?xml version="1.0" encoding="UTF-8"?>
<!-- master run nightly.spring.xml input=in.csv [approval=HOLD] -->
<beans xmlns="http://www.springframework.org/schema/beans"
       xmlns:batch="http://www.springframework.org/schema/batch"
       xmlns:p="http://www.springframework.org/schema/p">

  <batch:job id="nightly">
    <batch:split id="convert" task-executor="threads" next="review">
      <batch:flow>
        <batch:step id="charge">
          <batch:partition step="chargeRange" partitioner="auto">
            <batch:handler grid-size="4" task-executor="threads"/>
          </batch:partition>
        </batch:step>
      </batch:flow>
      <batch:flow>
        <batch:step id="refund">
          <batch:tasklet>
            <batch:chunk reader="entries" processor="onlyRefunds" writer="refundFile" commit-interval="1000"/>
          </batch:tasklet>
        </batch:step>
      </batch:flow>
    </batch:split>
    <batch:decision id="review" decider="approval">
      <batch:next on="*" to="release"/>
      <batch:stop on="HOLD" restart="release"/>
    </batch:decision>
    <batch:step id="release">
      <batch:tasklet ref="toOutbox"/>
    </batch:step>
  </batch:job>

  <batch:step id="chargeRange">
    <batch:tasklet>
      <batch:chunk reader="entries" processor="addFee" writer="chargeFile" commit-interval="1000"/>
    </batch:tasklet>
  </batch:step>

  <bean id="threads" class="org.springframework.core.task.SimpleAsyncTaskExecutor"/>
  <bean id="entries" class="csv" scope="step">
    <property name="path" value="#{jobParameters['input']}"/>
    <property name="types">
      <map><entry key="amount" value="decimal"/></map>
    </property>
  </bean>
  <bean id="addFee" class="expr">
    <property name="filter" value="amount > 0"/>
    <property name="set">
      <map><entry key="fee" value="round(amount * 0.015, 2)"/></map>
    </property>
  </bean>
  <bean id="onlyRefunds" class="expr" p:filter="amount &lt; 0"/>
  <bean id="chargeFile" class="csv" p:path="work/charges.csv" p:columns="id, amount, fee"/>
  <bean id="refundFile" class="csv" p:path="work/refunds.csv" p:columns="id, amount"/>
  <bean id="approval" class="value" scope="step" p:value="#{jobParameters['approval'] ?: 'PAY'}"/>
  <bean id="toOutbox" class="move" p:from="work/*.csv" p:to="outbox"/>
</beans>
