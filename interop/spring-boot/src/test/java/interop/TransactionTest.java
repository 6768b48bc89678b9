package interop;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.amqp.rabbit.core.RabbitTemplate;
import org.springframework.amqp.rabbit.transaction.RabbitTransactionManager;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.transaction.support.TransactionTemplate;

// A channel cannot have both confirms and transactions.
@SpringBootTest(properties = {
    "spring.rabbitmq.publisher-confirm-type=none",
    "spring.rabbitmq.template.receive-timeout=0"
})
class TransactionTest {
    final RabbitTemplate template;
    final TransactionTemplate transaction;

    // No listener takes from this queue.
    @Value("${shop.failed}") String queue;

    @Autowired
    TransactionTest(RabbitTemplate template, ConnectionFactory connections) {
        this.template = template;
        template.setChannelTransacted(true);
        transaction = new TransactionTemplate(new RabbitTransactionManager(connections));
    }

    @Test
    void onlyCommittedPublishesArrive() {
        transaction.executeWithoutResult(status -> {
            template.convertAndSend("failed", "rolled back");
            status.setRollbackOnly();
        });
        transaction.executeWithoutResult(status -> {
            template.convertAndSend("failed", "first");
            template.convertAndSend("failed", "second");
            assertThat(template.receive(queue)).isNull();
        });

        assertThat(template.receiveAndConvert(queue)).isEqualTo("first");
        assertThat(template.receiveAndConvert(queue)).isEqualTo("second");
        assertThat(template.receive(queue)).isNull();
    }

    @Test
    void rolledBackReceiveIsRedelivered() {
        template.convertAndSend("failed", "again");
        transaction.executeWithoutResult(status -> {
            assertThat(template.receiveAndConvert(queue)).isEqualTo("again");
            status.setRollbackOnly();
        });

        var message = template.receive(queue, MessagingTest.PATIENCE * 1000L);
        assertThat(template.getMessageConverter().fromMessage(message)).isEqualTo("again");
        assertThat(message.getMessageProperties().isRedelivered()).isTrue();
        assertThat(template.receive(queue)).isNull();
    }
}
